"""``evaluate_model`` and the ``evaluate`` command."""

import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import ndcg_score, roc_auc_score

from abovefold import Encoder
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.evaluation.evaluator import evaluate_model
from abovefold_trainer.evaluation.metrics import compute_auc, compute_metrics
from abovefold_trainer.evaluation.replay import Prediction
from support.factories import STORIES, write_mind

SMALL_LOG = simulate_click_log(STORIES, user_count=5, seed=1)
UNLABELED_BEHAVIORS = (
    "7\tU1\t11/16/2019 9:00:00 AM\tsports-01 sports-03\tfood-01 sports-01 sports-02\n"
    "3\tU2\t11/16/2019 8:00:00 AM\tfood-02\tsports-01 food-01 sports-02\n"
)


@pytest.mark.parametrize("click_count", [1, 3, 12])
def test_metrics_agree_with_scikit_learn(click_count):
    rng = np.random.default_rng(click_count)
    labels = rng.permutation(20) < click_count
    scores = rng.random(20)
    impression = Impression("user", 0, np.arange(20), labels)
    predictions = {impression: Prediction(scores, np.array([], int))}
    [[actual_auc, _, ndcg_at_5, ndcg_at_10, _]] = compute_metrics([impression], predictions)
    assert actual_auc == pytest.approx(roc_auc_score(labels, scores))
    assert ndcg_at_5 == pytest.approx(ndcg_score([labels], [scores], k=5))
    assert ndcg_at_10 == pytest.approx(ndcg_score([labels], [scores], k=10))
    tied_scores = scores.round(1)
    assert compute_auc(tied_scores, labels) == pytest.approx(roc_auc_score(labels, tied_scores))


def test_trained_model_beats_the_random_baseline(model_directory):
    log = simulate_click_log(STORIES, user_count=75, seed=1)
    results = evaluate_model(model_directory, log, threads=1).results
    difference = results.paired_differences["hybrid, alone"]["random"]["AUC"]
    assert 0.1 < difference.lower_bound < difference.mean < difference.upper_bound
    assert results.estimates["random"]["AUC"].mean == pytest.approx(0.5, abs=0.06)
    distances = {label: metrics.intra_list_distance for label, metrics in results.diversity.items()}
    assert distances["random"] > distances["cosine"]
    for segments in results.breakdowns.values():
        assert sum(segment.impression_count for segment in segments.values()) == 150
    assert results.breakdowns["clicked article"]["seen in training"].impression_count > 140


def test_undated_clicks_define_only_hit_rate(run_cli, model_directory, mind_directory, tmp_path):
    log = simulate_click_log(STORIES, user_count=50)
    rows = [
        f"{user_id},{log.articles[row].id}\n"
        for user_id in log.histories
        for row in log.get_clicked_rows(user_id)
    ]
    table_path = tmp_path / "clicks.csv"
    table_path.write_text("user,article\n" + "".join(rows))
    articles_path = mind_directory / "news.tsv"
    result = run_cli("evaluate", model_directory, table_path, "--articles", articles_path, "--json")
    rankers = json.loads(result.out)["rankers"]
    assert rankers["hybrid, alone"]["hit@10"]["value"] > rankers["random"]["hit@10"]["high"]
    assert rankers["hybrid, alone"]["AUC"]["value"] is None
    assert rankers["random"]["MRR"]["value"] is None


def test_modified_texts_count_as_not_seen_in_training(model_directory):
    log = ClickLog.from_impressions(SMALL_LOG.articles, {}, SMALL_LOG.impressions[:1])
    articles = [replace(article, title=f"Update: {article.title}") for article in log.articles]
    results = evaluate_model(model_directory, replace(log, articles=articles)).results
    assert list(results.breakdowns["clicked article"]) == ["not seen"]


def test_each_article_is_embedded_once(tiny_models, monkeypatch):
    encoded_texts = []
    original_encode = Encoder.encode

    def record_and_encode(encoder, texts, *, progress=None):
        encoded_texts.extend(texts)
        return original_encode(encoder, texts, progress=progress)

    monkeypatch.setattr(Encoder, "encode", record_and_encode)
    evaluate_model(tiny_models[0], SMALL_LOG)
    assert encoded_texts == [article.text for article in SMALL_LOG.articles]


def test_text_json_and_report_agree(run_cli, tiny_models, tmp_path):
    log_directory = tmp_path / "<script>"
    log_directory.mkdir()
    write_mind(SMALL_LOG, log_directory)
    report_path = tmp_path / "report.html"
    result = run_cli("evaluate", tiny_models[0], log_directory, "--json", "--report", report_path)
    output = json.loads(result.out)
    assert list(output["rankers"]) == [
        "starter, alone",
        "starter, shared",
        "random",
        "newest",
        "cosine",
        "cosine and age",
        "popularity",
        "trending",
    ]
    difference = output["gains"]["starter, alone"]["random"]["AUC"]
    expected_cell = "{value:+.3f} [{low:+.3f}, {high:+.3f}]".format_map(difference)
    assert expected_cell in run_cli("evaluate", tiny_models[0], log_directory).out
    report = report_path.read_text()
    assert expected_cell in report
    assert report.count('src="data:image/svg') == report.count("src=") == 3
    assert "<script" not in report


@pytest.fixture
def unlabeled_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(write_mind(replace(SMALL_LOG, articles=STORIES), tmp_path))
    Path("behaviors.tsv").write_text(UNLABELED_BEHAVIORS)


@pytest.mark.usefixtures("unlabeled_working_directory")
def test_unlabeled_log_produces_a_submission_file(run_cli, model_directory):
    result = run_cli("evaluate", model_directory, ".", "--json")
    assert json.loads(result.out) == {"impressions": 2}
    with zipfile.ZipFile("prediction.zip") as archive:
        text = archive.read("prediction.txt").decode()
    assert re.fullmatch(r"7 \[3,1,2\]\n3 \[[23],1,[23]\]\n", text)


@pytest.mark.usefixtures("unlabeled_working_directory")
def test_unsupported_outputs_are_rejected(run_cli, tiny_models):
    assert "no labels" in run_cli("evaluate", tiny_models[0], ".", "--report", "report.html").err
    Path("behaviors.tsv").write_text(UNLABELED_BEHAVIORS.replace("food-01", "missing"))
    assert "lacks 2 of them" in run_cli("evaluate", tiny_models[0], ".").err
    assert sorted(path.name for path in Path().iterdir()) == ["behaviors.tsv", "news.tsv"]
