import io
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from abovefold import AddResult, InputError, Recommender
from abovefold.files import read_articles
from support.factories import STORIES, make_rss
from unit.files.sample_feeds import FEEDS


@pytest.fixture
def model_directory(tiny_models):
    return tiny_models[0]


@pytest.fixture
def empty_recommender(model_directory):
    with Recommender(":memory:", model_directory) as recommender:
        yield recommender


def test_ids_are_stable_within_a_feed_and_differ_between_feeds(empty_recommender):
    assert empty_recommender.add_feed(make_rss(STORIES[:3])) == AddResult(3, 0, 0)
    assert empty_recommender.add_feed(make_rss(STORIES[:3])) == AddResult(0, 0, 3)
    edited = make_rss(STORIES[1:4]).replace("</title><link>", ", updated</title><link>", 1)
    assert empty_recommender.add_feed(edited) == AddResult(1, 1, 1)
    assert empty_recommender.add_feed(make_rss(STORIES[:3], "Another")).added == 3
    assert empty_recommender.add_feed(make_rss(STORIES[:3]), url="https://example.org/a").added == 3
    renamed = make_rss(STORIES[:3], "Renamed")
    assert empty_recommender.add_feed(renamed, url="https://example.org/a").added == 0


def test_future_dated_entry_does_not_rank_first(empty_recommender):
    dates = {"Later": "2999-01-01T00:00:00Z", "Today": datetime.now(UTC).isoformat()}
    items = [{"id": title, "title": title, "date_published": at} for title, at in dates.items()]
    empty_recommender.add_feed(json.dumps({"items": items}))
    assert empty_recommender.top_k("me")[0].article.title == "Today"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads its peak memory from /proc")
def test_oversized_feed_is_rejected_with_bounded_memory(tmp_path):
    path = tmp_path / "huge.rss"
    with path.open("wb") as file:
        file.write(b"<rss>")
        file.truncate(4_000_000_000)  # sparse
    program = (
        "import sys, abovefold.files as files, abovefold.benchmark.cold_start as cold_start\n"
        "try: files.read_articles(sys.argv[1])\n"
        "finally: print(cold_start.get_peak_memory_bytes())"
    )
    result = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert "limit of 32 MB" in result.stderr
    assert int(result.stdout) < 300_000_000


def test_invalid_file_does_not_block_other_files(run_cli, tmp_path, model_directory, monkeypatch):
    store = "--db", tmp_path / "a.duckdb", "--model", model_directory, "--json"
    (tmp_path / "truncated.rss").write_text(FEEDS["rss"][:-30])
    (tmp_path / "good.csv").write_text("id,title\n1,Soup\n")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FEEDS["json"].encode())))
    result = run_cli("add", tmp_path / "truncated.rss", "-", tmp_path / "good.csv", *store)
    assert (result.status, json.loads(result.out)["added"]) == (1, 2)
    assert "truncated.rss: the feed is truncated" in result.err


@pytest.mark.parametrize("text", ["id;title\n1;Soup\n", '{"id": 1, "title": "Soup"}\n', "id\n"])
def test_table_is_read_from_standard_input(run_cli, tmp_path, model_directory, monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    result = run_cli("add", "-", "--db", tmp_path / "a.duckdb", "--model", model_directory)
    assert result.out.startswith("1 added") if "Soup" in text else "standard input: " in result.err


def test_real_feeds_have_expected_entry_counts(real_data):
    _, *lines = (real_data / "feeds/expected.tsv").read_text().splitlines()
    actual = {}
    for name, _ in map(str.split, lines):
        try:
            actual[name] = str(len({a.id for a in read_articles(real_data / "feeds" / name)}))
        except InputError:
            actual[name] = "error"
    assert actual == dict(map(str.split, lines))
