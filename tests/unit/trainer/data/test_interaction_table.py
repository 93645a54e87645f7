import json

import duckdb
import pytest

from abovefold import InputError
from abovefold.utils.timestamps import to_datetime
from support.click_logs import load_table, summarize_log

CLICKS = """user_id,article_id,time,clicked
007,a,2026-01-31 10:00,0
7,c,2026-01-31 09:00,1
007,b,2026-01-31 10:00,1
007,gone,2026-01-31 10:00,0
007,c,2026-02-01 08:00,1
"""
EXPECTED_SUMMARY = ({}, [("7", "c*"), ("007", "a b*"), ("007", "c*")])

WITH_NOTES = CLICKS.replace("\n", ",note\n")
DIALECTS = {
    "plain": CLICKS,
    "bom-crlf-semicolons": "\ufeff" + CLICKS.replace("\n", "\r\n").replace(",", ";"),
    "title-and-blank-rows": "Exported clicks\n\n"
    + CLICKS.replace("\n7,", "\n,,,\n\n7,").replace(",", "\t"),
    "padding": CLICKS.replace("user_id", "User ID").replace(",", " , ").replace("\n", ",,\n"),
    "word-labels": CLICKS.replace(",0\n", ",FALSE\n").replace(",1\n", ",Yes\n"),
    "day-first": CLICKS.replace("2026-01-31", "31/01/2026").replace("2026-02-01", "01/02/2026"),
    "repeated-header": CLICKS.replace("\n7,", "\nuser_id,article_id,time,clicked\n7,"),
    "quoted-cells": CLICKS.replace("007", '"007"').replace(",b,", ', "b",'),
    "mixed-line-endings": CLICKS.replace("\n", "\r\n", 3),
    "tsv-unpaired-quote": CLICKS.replace(",", "\t").replace("gone", '"gone'),
    "tsv-several-unpaired-quotes": WITH_NOTES.replace(",", "\t").replace("1\tnote", '1\t"note'),
    "multiline-cell": WITH_NOTES.replace("1,note", '1,"two\nlines"'),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_delimited_dialects_are_equivalent(tmp_path, caplog, dialect):
    log = load_table(tmp_path, DIALECTS[dialect])
    assert summarize_log(log) == EXPECTED_SUMMARY
    assert to_datetime(log.impressions[-1].timestamp).isoformat() == "2026-02-01T08:00:00+00:00"
    assert "Left out 1 rows that name articles that articles.csv lacks" in caplog.text


def test_typed_formats_equal_csv(tmp_path):
    expected_digest = load_table(tmp_path, CLICKS).compute_digest()
    types = "{'user_id': 'VARCHAR', 'time': 'TIMESTAMP', 'clicked': 'BOOLEAN'}"
    source = f"read_csv('{tmp_path}/clicks.csv', types = {types})"
    for filename in ("clicks.parquet", "clicks.jsonl"):
        duckdb.sql(f"COPY (FROM {source}) TO '{tmp_path / filename}'")
        assert load_table(tmp_path, None, filename).compute_digest() == expected_digest


@pytest.mark.parametrize("template", ["{0}\n\n{1}", "\ufeff{0}\r\n{1}\r\n", "[{0},\n{1}]"])
def test_json_preserves_large_integer_ids(tmp_path, template):
    user_id = 2**70 + 1
    first_row = json.dumps({"user": user_id, "item": "a"})
    second_row = json.dumps({"Item": "b", "USER": user_id})
    log = load_table(tmp_path, template.format(first_row, second_row), "clicks.json")
    assert summarize_log(log) == ({str(user_id): "a"}, [(str(user_id), "b*")])


@pytest.mark.parametrize(
    ("text", "histories", "impressions"),
    [
        pytest.param(
            "user,item\nu,c\nv,b\nu,a", {"u": "c"}, [("u", "a*"), ("v", "b*")], id="clicks-only"
        ),
        pytest.param(
            "user,item,date\nu,c,2026-01-02\nu,a,2026-01-02",
            {"u": "c"},
            [("u", "a*")],
            id="constant-time",
        ),
        pytest.param(
            "impression,user,item,event\n9,u,a,shown\n10,u,c,shown\n9,u,b,shown\n9,u,a,click",
            {},
            [("u", "a* b"), ("u", "c")],
            id="impression-ids",
        ),
        pytest.param(
            "user,item,date,impression\nu,c,2026-01-02,1\nu,a,2026-03-02,1",
            {},
            [("u", "c*"), ("u", "a*")],
            id="impression-flag",
        ),
    ],
)
def test_time_and_impression_columns_are_optional(tmp_path, text, histories, impressions):
    assert summarize_log(load_table(tmp_path, text)) == (histories, impressions)


def test_overrides_select_columns_in_both_files(tmp_path):
    text = CLICKS.replace("user_id", "Visitor").replace("clicked", "opened")
    log = load_table(tmp_path, text, user="visitor", clicked="opened", id="ID")
    assert summarize_log(log) == EXPECTED_SUMMARY


def test_empty_override_disables_a_column(tmp_path, caplog):
    log = load_table(tmp_path, CLICKS, clicked="")
    assert all(impression.is_clicked.all() for impression in log.impressions)
    assert "Not used: clicked" in caplog.text


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"user": "visitor", "article": "Visitor"}, "one column for two fields"),
        ({"user": "visitor", "time": "when"}, "columns named article, and visitor, and when"),
        ({"who": "visitor"}, "no field 'who'"),
    ],
)
def test_invalid_overrides_are_rejected(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        load_table(tmp_path, CLICKS.replace("user_id", "Visitor"), **overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLICKS + "\nu,a,soon,1", "line 8: 'soon' is not a full date"),
        (CLICKS + "u,a,,1", "line 7: '' is not a full date"),
        (CLICKS + "u,a,2026-02-02,maybe", "line 7: 'maybe' is not a click label"),
        (CLICKS + ",a,2026-02-02,1", "line 7: user_id is empty"),
        (CLICKS + "u,a,2026-02-02,1,1", "line 7: it has 5 fields"),
        (CLICKS + 'u,"a,2026-02-02,1', "line 7: its quotes are unbalanced"),
        ('user,item,note\nu,a,"hm\nu,b,\n', "line 2: its quotes are unbalanced"),
        ("user,item,time\nu,a,01/02/2026", "line 2: the order of day and month"),
        (CLICKS + "u,a,0001-01-01,1", "a time before 1970"),
        ("user,item\nu,x", "has none of the articles in .*, such as 'x'"),
        ("user,item\n", "it has no rows"),
        ("", "is empty"),
    ],
)
def test_invalid_table_error_names_line_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_table(tmp_path, text)


@pytest.mark.parametrize("text", ["", "[]"])
def test_empty_json_is_rejected(tmp_path, text):
    with pytest.raises(InputError, match="it has no rows"):
        load_table(tmp_path, text, "clicks.json")


def test_all_articles_are_kept_and_published_by_their_first_impression(tmp_path):
    articles = "id,title,date\na,A,2026-01-01\nb,B,2026-06-01\nc,C,\nd,D,2026-06-01\ne,E,"
    log = load_table(tmp_path, CLICKS, articles=articles)
    dates = [f"{to_datetime(timestamp):%m-%d}" for timestamp in log.published.tolist()]
    assert dates == ["01-01", "01-31", "01-31", "06-01", "01-24"]
