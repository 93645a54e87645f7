"""Stores, models, runs and user exports written by a release still give their results."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from abovefold import AddResult, Recommender
from compatibility import scenario

ARCHIVES = sorted(Path(__file__).with_name("archives").glob("*.zip"))
TRAINED_ARCHITECTURES = ("hybrid", "ncf-sbert-category")
# Embeddings are computed again, and int8 rounding differs between CPUs.
REEMBEDDING_TOLERANCE = 0.1


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def archive_directory(request, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture
def expected(archive_directory):
    return json.loads((archive_directory / "expected.json").read_bytes())


@pytest.fixture
def archived_recommender(archive_directory):
    db = archive_directory / "news.duckdb"
    with Recommender(db, archive_directory / "models/starter") as recommender:
        yield recommender


def assert_sample_scores(model_directory, expected_scores):
    with Recommender(":memory:", model_directory) as recommender:
        actual_scores = scenario.score_sample(recommender)
    for method, scores in expected_scores.items():
        assert actual_scores[method] == pytest.approx(scores, abs=REEMBEDDING_TOLERANCE)


def test_results_equal_the_golden_results(archived_recommender, expected):
    actual = scenario.run_requests(archived_recommender)
    assert actual.keys() == expected["results"].keys()
    for name, entries in expected["results"].items():
        approximate = [
            [id_, pytest.approx(score, abs=1e-4), *rest] for id_, score, *rest in entries
        ]
        assert actual[name] == approximate, name


@pytest.mark.parametrize("model_name", ["starter", "hybrid"])
def test_store_opens_complete_with_any_model(archive_directory, expected, model_name):
    db = archive_directory / "news.duckdb"
    model_directory = archive_directory / "models" / model_name
    assert scenario.read_user_data(db, model_directory) == expected["user_data"]
    with Recommender(db, model_directory) as recommender:
        assert recommender.article_ids() == expected["article_ids"]
        assert recommender.search(scenario.ORIGINAL.text, 1)[0].article == scenario.ORIGINAL


def test_store_is_not_reindexed_for_its_own_model(archive_directory, caplog):
    Recommender(archive_directory / "news.duckdb", archive_directory / "models/starter").close()
    assert caplog.records == []


def test_adding_a_feed_again_adds_nothing(archived_recommender, expected):
    result = archived_recommender.add_feed(scenario.FEED, url=scenario.FEED_URL)
    assert result == AddResult(added=0, updated=0, skipped=2)
    assert archived_recommender.article_ids()[:2] == expected["feed_article_ids"]


def test_new_article_joins_a_stored_duplicate_group(archived_recommender):
    duplicate = replace(
        scenario.ORIGINAL,
        id="duplicate",
        title=f"BREAKING: {scenario.ORIGINAL.title} - Wire",
        source="Wire",
    )
    archived_recommender.add_articles([duplicate])
    [result] = archived_recommender.top_k("cold-start", ids=["original"])
    assert result.copies == (duplicate,)


def test_user_export_imports_complete(archive_directory, expected):
    db = archive_directory / "empty.duckdb"
    model_directory = archive_directory / "models/starter"
    with Recommender(db, model_directory) as recommender:
        recommender.import_reader(archive_directory / "user.jsonl")
    assert scenario.read_user_data(db, model_directory) == expected["user_data"]


@pytest.mark.parametrize("arch", TRAINED_ARCHITECTURES)
def test_trained_model_gives_its_scores(archive_directory, expected, arch):
    assert_sample_scores(archive_directory / "models" / arch, expected["models"][arch])


@pytest.mark.parametrize("arch", TRAINED_ARCHITECTURES)
def test_run_exports_to_a_model_with_its_scores(archive_directory, expected, arch):
    from abovefold_export.torch_export.exporter import export_run

    export_run(archive_directory / "runs" / arch, archive_directory / "exported")
    assert_sample_scores(archive_directory / "exported", expected["runs"][arch])
