import csv
import json
from datetime import UTC, datetime

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Article, InputError
from abovefold.files import read_articles
from abovefold.utils.time_parsing import parse_time

PUBLISHED = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)
EXPECTED = [Article("007", 'Tea, "cake"; more', published=PUBLISHED), Article("8", "Été")]
CLEAN = 'id,title,published\n007,"Tea, ""cake""; more",2026-01-31T09:30:00Z\n8,Été,\n'
RECORDS = [
    {"id": "007", "title": 'Tea, "cake"; more', "published": 1769851800},
    {"ID": 8, "title": "Été", "published": None, "tags": ["ignored"]},
]


def write_and_read(directory, text, name="articles.csv"):
    (directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_articles(directory / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("clean.csv", CLEAN),
        ("windows.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("headers.csv", CLEAN.replace("id,title,published", " Article ID,HEADLINE,Published_At")),
        ("titled.csv", "My articles\n\n" + CLEAN.replace("\n", "\n,,\n\n")),
        ("short.csv", CLEAN.replace("Été,\n", "Été")),
        ("a.csv", 'sep=;\nid;title;date\n007;"Tea, ""cake""; more";31.01.2026 09:30 UTC\n8;Été;\n'),
        ("a.tsv", 'title\tid\tdate\nTea, "cake"; more\t007\t1769851800000\nÉté\t8\tN/A\n'),
        ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps(RECORDS, indent=2)),
    ],
)
def test_every_table_dialect_gives_the_same_articles(tmp_path, name, text):
    assert write_and_read(tmp_path, text, name) == EXPECTED


def test_parquet_is_read_despite_glob_characters(tmp_path):
    write_and_read(tmp_path, CLEAN)
    table = duckdb.read_csv(tmp_path / "articles.csv", dtype=["VARCHAR", "VARCHAR", "TIMESTAMPTZ"])
    table.write_parquet(str(tmp_path / "a.parquet"))
    assert read_articles((tmp_path / "a.parquet").rename(tmp_path / "[a]*.parquet")) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        'Exported 2019-11-14\n\nN1\tnews\tus\t"A", b\t\t\t[]\t[]\textra\n',
        '"N1"\t"news"\t"us"\t"""A"", b"\t""\t""\t"[]"\t"[]"\n',
        'N1;news;us;"""A"", b";;;[];[]\n',
    ],
)
def test_mind_saved_by_a_spreadsheet_gives_the_same_articles(tmp_path, text):
    assert write_and_read(tmp_path, text, "news.tsv") == [Article("N1", '"A", b', category="news")]


def test_rows_survive_stray_quotes_and_preamble_detection(tmp_path):
    stray = 'id\ttitle\n1\t"Open\n2\tMiddle\n3\tA screen of 65"\n'
    assert [article.id for article in write_and_read(tmp_path, stray)] == ["1", "2", "3"]
    non_numeric_ids = "first\tnews\t\tOne\t\t\t\t\ntop-10\tnews\t\tTwo\t\t\t\t\n"
    assert [article.id for article in write_and_read(tmp_path, non_numeric_ids)] == [
        "first",
        "top-10",
    ]


def test_compact_date_is_not_unix_time():
    assert parse_time("202601310930") == datetime(2026, 1, 31, 9, 30)


def test_quotes_in_mind_and_in_unquoted_tsv_are_text(tmp_path):
    mind_text = (
        'N1\tnews\tworld\t"Open\tAn abstract\thttp://a.example\t[]\t[]\nN2\t\t\t"Shut"\t\t\t\t\n'
    )
    assert write_and_read(tmp_path, mind_text, "news.tsv") == [
        Article("N1", '"Open', "An abstract", category="news", url="http://a.example"),
        Article("N2", '"Shut"'),
    ]
    assert write_and_read(tmp_path, 'id\ttitle\n1\t"No," she said\n') == [
        Article("1", '"No," she said')
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "name,size\na,1\n", "needs columns named id, and title or abstract"),
        ("a.csv", "id,title,Title\n1,a,b\n", "line 1: two columns are named 'title'"),
        ("a.csv", 'id,title\n1,"Two\nlines"\n2,\n', "line 4: article '2' has neither"),
        ("a.csv", "id,title\n,No id\n", "line 2: the article's id is empty"),
        ("a.csv", "id,title\n1,Tea, cake\n", "line 2: it has 3 fields"),
        ("a.csv", 'id,title\n1,"Open\n2,Next\n', "line 2: its quotes are unbalanced"),
        ("a.csv", "id,title,date\n1,a,01/02/2026\n", "line 2: the order of day and month"),
        ("a.csv", "id,title,date\n1,a,2026-01-01\n2,b,soon\n", "line 3: 'soon' is not a full date"),
        ("a.csv", "id,title\n1,Été\n".encode("cp1252"), "not UTF-8"),
        ("a.jsonl", '{"id": "1", "title": "a"}\n{"id":', "line 2: it is not valid JSON"),
        ("a.jsonl", "[" * 5000, "line 1: it is not valid JSON"),
        ("a.json", '[\n{"id": "1", "title": "a"},\n7]', "line 3: expected a JSON object"),
        ("a.json", '[{"id": "1", "title": "a"},', "truncated"),
        ("news.tsv", "N1\ta\tb\tNo abstract\thttp://a.example\t[]\t[]", "7 fields are not MIND's"),
        ("a.jsonl", '{"id": "1", "title": ["a"]}', "line 1: title must be a string"),
        ("news.tsv", "N1\nN2\ta\tb\tTitle\t\t\t\t\n", "line 1: its 1 fields"),
        ("a.parquet", "id,title\n", "a.parquet"),
        ("news.tsv", "N1\ta\tb\tTitle\t\t\t\t\nN2\ta\n", "line 2: its 2 fields are not"),
    ],
)
def test_invalid_file_error_names_the_line_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        write_and_read(tmp_path, text, name)


@pytest.mark.parametrize(("other", "month"), [("31/01/2026", 2), ("01/31/2026", 1)])
def test_unambiguous_date_sets_the_column_order(tmp_path, other, month):
    first, _ = write_and_read(tmp_path, f"id,title,date\n1,a,01/02/2026\n2,b,{other}\n")
    assert first.published.astimezone().month == month


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31 10:30:00+01:00",
        "Sat, 31 Jan 2026 04:30:00 EST",
        "January 31, 2026 9:30 AM UTC",
        "2026/01/31 11:30 GMT+2",
        "1/31/26 9:30 Z",
        "1769851800.0",
    ],
)
def test_date_formats_parse_to_the_same_time(text):
    assert parse_time(text) == PUBLISHED


@pytest.mark.parametrize(
    "text", ["2026", "March 5", "09:30", "46053", "2026013109", "31 Jan 2026 09:30 XYZ"]
)
def test_incomplete_date_is_rejected(text):
    with pytest.raises(InputError):
        parse_time(text)


cell_texts = st.text(st.characters(codec="utf-8", exclude_characters="\r"), min_size=1).filter(
    lambda text: text == text.strip() != "id"
)


@given(st.lists(st.tuples(cell_texts, cell_texts), max_size=5), st.sampled_from(",;\t|"))
def test_csv_writer_output_round_trips(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "title"), *rows])
    assert [(article.id, article.title) for article in read_articles(path)] == rows


@given(st.text("0123456789/-.: TZ+JanPM", max_size=24))
def test_any_text_is_parsed_or_raises_input_error(text):
    try:
        outcome = parse_time(text)
    except InputError as error:
        outcome = error
    assert isinstance(outcome, datetime) or "write it like" in str(outcome)
