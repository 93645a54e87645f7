"""The commands that serve a store, and ``benchmark``."""

import json
import shutil
from datetime import timedelta

import click
import onnxruntime
import pytest

from abovefold import Article, Recommender
from support.factories import NOW, STORIES
from support.marks import use_models


@pytest.fixture
def run_on_store(run_cli, db, model_directory):
    """A function that runs a command on ``db``, checks its status, and returns its output."""

    def run_command(*arguments):
        result = run_cli(*arguments, "--db", db, "--model", model_directory)
        assert result.status == 0, result.err
        return result.out

    return run_command


@pytest.fixture
def short_benchmark(monkeypatch):
    monkeypatch.setattr("abovefold.benchmark.runner._USER_COUNT", 2)


@pytest.fixture
def fetch_json(run_on_store):
    return lambda *arguments: json.loads(run_on_store(*arguments, "--json"))


@use_models("starter")
def test_add_record_top_rank_forget(run_on_store, fetch_json, db):
    db.unlink()
    path = db.with_name("articles.csv")
    path.write_text("id,title\n1,Cup final goes to penalties\n2,A late goal wins the cup\n3,Soup\n")
    assert fetch_json("add", path) == {"added": 3, "updated": 0, "skipped": 0}
    assert run_on_store("add", path) == "0 added, 0 updated, 3 skipped\n"
    run_on_store("record", "me", "1", "--at", "2026-01-31 09:30")
    results = fetch_json("top", "me")
    assert [result["id"] for result in results] == ["2", "3"]
    assert results[0]["score"] > results[1]["score"]
    assert run_on_store("rank", "me", "3", "2").splitlines()[1].endswith("3  Soup")
    run_on_store("forget", "me")
    assert len(run_on_store("top", "me").splitlines()) == 3


@use_models("starter")
def test_feedback_preferences_and_export(run_on_store, fetch_json, tmp_path):
    run_on_store("set-interests", "me", "astronomy")
    run_on_store("mute", "me", "--category", "Sports", "--for", "2 weeks")
    run_on_store("record", "me", "food-01", "food-02", "--kind", "like")
    assert run_on_store("undo", "me", "food-02") == "1 event undone\n"
    run_on_store("export-reader", "me", tmp_path / "me.jsonl")
    run_on_store("import-reader", tmp_path / "me.jsonl", "--user", "copy")

    assert fetch_json("interests", "copy") == ["astronomy"]
    [event] = fetch_json("history", "copy")
    assert (event["article"]["id"], event["kind"]) == ("food-01", "like")
    assert run_on_store("mutes", "copy").startswith("category  Sports  until 20")
    results = fetch_json("top", "copy", "--why", "--category", "science", "--category", "sports")
    assert {result["category"] for result in results} == {"science"}
    assert results[0]["reasons"][0]["text"] == "You are interested in “astronomy”"
    assert fetch_json("similar", "sports-01", "--user", "copy", "--id", "sports-02") == []
    assert run_on_store("unmute", "copy", "--category", "sports").startswith("1 mute ")


def test_search_remove_and_prune(run_on_store, fetch_json):
    [result] = fetch_json("search", *STORIES[0].text.split(), "-n", 1)
    assert result["id"] == STORIES[0].id
    assert run_on_store("remove", "food-03") == "1 article removed\n"
    assert run_on_store("prune", "--older-than", "1d") == "0 articles removed\n"


def test_terminal_output_is_wrapped(run_on_store, db, model_directory, monkeypatch):
    title = "The harbour bridge closes after cracks are found in two piers"
    db.unlink()
    with Recommender(db, model_directory) as recommender:
        recommender.add_articles(
            Article(name, title, source=name.upper(), published=NOW) for name in "ab"
        )
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "50")
    output = run_on_store("top", "me", "--why", "--now", (NOW + timedelta(hours=3)).isoformat())
    assert click.unstyle(output).splitlines() == [
        " 1. The harbour bridge closes after cracks are",
        "    found in two piers",
        "    A · 3 h ago · also in B · a",
        "    » It is recent",
    ]


def test_control_characters_are_not_printed(run_on_store, db, model_directory):
    with Recommender(db, model_directory) as recommender:
        recommender.add_articles([Article("a\x07", "Red\x1b[31m\nalert\x9b", category="\u202e")])
    [line] = run_on_store("rank", "me", "a\x07").splitlines()
    assert line.isprintable()
    assert "alert" in line


def test_store_and_model_default_to_the_data_directory(run_cli, tmp_path, tiny_models, monkeypatch):
    monkeypatch.setattr("abovefold.utils.paths.get_data_directory", lambda: tmp_path)
    shutil.copytree(tiny_models[0], tmp_path / "model")
    (tmp_path / "articles.csv").write_text("id,title\n1,Soup\n")
    run_cli("add", tmp_path / "articles.csv")
    assert run_cli("top", "me").out.endswith("Soup\n")


def test_train_reports_progress_on_stderr(run_cli, mind_directory, small_encoder, tmp_path):
    options = ["--encoder", small_encoder, "--epochs", 1, "--out", tmp_path / "run"]
    result = run_cli("train", mind_directory, *options)
    assert "Epoch 1: validation loss" in result.err
    assert result.out.startswith("Wrote ")


def test_info_describes_the_model_and_the_store(run_on_store, fetch_json, db):
    run_on_store("record", "me", "food-01")
    info = fetch_json("info")
    assert info["model"]["arch"] == "starter"
    assert info["store"]["bytes"] == db.stat().st_size
    output = run_on_store("info")
    assert "160 articles, 1 reader, 1 event" in output
    assert f"onnxruntime {onnxruntime.__version__}" in output
    assert info["provider"] in output


def test_info_with_another_model_does_not_reindex(run_cli, db, tiny_models):
    content = db.read_bytes()
    assert "160 articles" in run_cli("info", "--db", db, "--model", tiny_models[1]).out
    assert db.read_bytes() == content


@pytest.mark.usefixtures("short_benchmark")
def test_benchmark_generates_a_store(run_cli, tiny_models):
    report = json.loads(run_cli("benchmark", tiny_models[0], "--articles", 300, "--json").out)
    assert report["articles"] == 300
    assert 0 < report["top_k"]["median_ms"] <= report["top_k"]["p99_ms"] < report["cold_start_ms"]


@pytest.mark.usefixtures("short_benchmark")
def test_benchmark_does_not_modify_the_store(run_cli, db, model_directory):
    content = db.read_bytes()
    assert f"{len(STORIES)} articles" in run_cli("benchmark", model_directory, "--db", db).out
    assert db.read_bytes() == content
