"""The paper's protocols: their splits, their metrics and the ``reproduce`` command."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from abovefold import InputError
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.data.splits import split_leave_one_out, split_randomly
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.models.registry import ARCHITECTURES
from abovefold_trainer.reproduction.metrics import compute_classification_metrics, compute_hit_rate
from abovefold_trainer.reproduction.runner import run_reproduction
from abovefold_trainer.reproduction.scoring import LOOKUP_BASELINE, score_baselines
from support.factories import STORIES, make_config

IMPRESSION_LOG = simulate_click_log(STORIES, user_count=200)
CLICKS_BY_USER = {
    user_id: IMPRESSION_LOG.get_clicked_rows(user_id)
    for user_id in IMPRESSION_LOG.impression_indices_by_user
}
CLICK_LOG = ClickLog.from_clicks(IMPRESSION_LOG.articles, CLICKS_BY_USER)


def get_impression_pairs(log, *, is_clicked):
    return {
        (impression.user_id, log.articles[row].id)
        for impression in log.impressions
        for row in impression.item_rows[impression.is_clicked == is_clicked]
    }


def get_all_impression_pairs(log):
    return get_impression_pairs(log, is_clicked=True) | get_impression_pairs(log, is_clicked=False)


def get_clicked_pairs(log):
    """Include the histories."""
    return {
        (user_id, log.articles[row].id)
        for user_id in log.impression_indices_by_user
        for row in log.get_clicked_rows(user_id)
    }


def test_latest_click_is_excluded_from_all_training():
    # The latest click is repeated, and its first occurrence must not leak either.
    clicks = {user_id: np.append(rows, rows[-1]) for user_id, rows in CLICKS_BY_USER.items()}
    split = split_leave_one_out(ClickLog.from_clicks(CLICK_LOG.articles, clicks), seed=0)
    latest = {(user_id, CLICK_LOG.articles[rows[-1]].id) for user_id, rows in clicks.items()}
    all_clicks = get_clicked_pairs(CLICK_LOG)
    assert get_impression_pairs(split.test, is_clicked=True) == latest
    assert get_clicked_pairs(split.train) == all_clicks - latest
    assert get_clicked_pairs(split.test) == all_clicks
    assert not get_impression_pairs(split.test, is_clicked=False) & all_clicks
    assert {len(set(impression.item_rows)) for impression in split.test.impressions} == {100}


@pytest.mark.parametrize("log", [IMPRESSION_LOG, CLICK_LOG], ids=["impressions", "clicks"])
def test_random_split_puts_each_pair_on_one_side(log):
    split = split_randomly(log, seed=0)
    train_pairs = get_all_impression_pairs(split.train_pairs)
    test_pairs = get_all_impression_pairs(split.test)
    assert not train_pairs & test_pairs
    assert len(test_pairs) / len(train_pairs) == pytest.approx(1 / 4, abs=0.03)
    train_clicks = get_clicked_pairs(split.train)
    all_clicks = get_clicked_pairs(log)
    assert train_clicks == get_impression_pairs(split.train_pairs, is_clicked=True)
    assert train_clicks | get_impression_pairs(split.test, is_clicked=True) == all_clicks
    assert not get_impression_pairs(split.test, is_clicked=False) & all_clicks
    assert roc_auc_score(split.test_labels, score_baselines(split)[LOOKUP_BASELINE]) > 0.6


@pytest.mark.parametrize(
    ("higher_count", "tie_count", "expected"), [(9, 0, 1), (10, 0, 0), (0, 99, 0.1), (8, 3, 0.5)]
)
def test_tie_counts_as_its_hit_probability(higher_count, tie_count, expected):
    counts = [1 + tie_count, higher_count, 99 - tie_count - higher_count]
    assert compute_hit_rate(np.repeat([1.0, 2.0, 0.0], counts)) == expected


def test_nan_scores_are_no_better_than_chance():
    scores = np.full(100, np.nan)
    assert compute_hit_rate(scores) == 0
    metrics = compute_classification_metrics(scores, np.arange(100) < 10, threshold=0)
    assert (metrics.precision, metrics.roc_auc) == (0, 0.5)


def test_classification_metrics_have_the_released_json_keys():
    scores = np.array([2.0, 1.0, 0.0, 3.0, 0.0, -1.0, -2.0, -3.0, 4.0])
    labels = np.arange(9) < 3
    assert compute_classification_metrics(scores, labels, threshold=0).to_json() == {
        "accuracy": pytest.approx(6 / 9),
        "precision": pytest.approx(2 / 4),
        "recall": pytest.approx(2 / 3),
        "f1": pytest.approx(4 / 7),
        "roc_auc": pytest.approx(11.5 / 18),
        "confusion": [[4, 2], [1, 2]],
    }


def test_unlabelled_log_is_rejected():
    with pytest.raises(InputError, match="no labels"):
        run_reproduction(replace(CLICK_LOG, has_labels=False), [make_config()], [1])


def test_command_prints_both_tables_and_writes_the_report(
    run_cli, mind_directory, small_encoder, tmp_path
):
    lines = [
        f"{user_id},{CLICK_LOG.articles[row].id}\n"
        for user_id, rows in CLICKS_BY_USER.items()
        for row in rows
    ]
    log_path = tmp_path / "<script>.csv"
    log_path.write_text("user,article\n" + "".join(lines))
    report_path = tmp_path / "report.html"
    articles_path = mind_directory / "news.tsv"
    command = ("reproduce", log_path, "--articles", articles_path, "--encoder", small_encoder)

    options = ("--epochs", 1, "--epochs", 3, "--json", "--report", report_path)
    result = json.loads(run_cli(*command, *options).out)
    assert list(result) == ["epochs", "readers", "pairs", "models", "hit_rates", "classification"]
    assert [len(result["hit_rates"][name]) for name in ARCHITECTURES] == [3] * 5
    assert result["hit_rates"]["hybrid"][-1] > result["hit_rates"]["popularity"][0] + 0.1
    assert all(history[-1]["roc_auc"] > 0.6 for history in result["classification"].values())

    report = report_path.read_text("utf-8")
    assert report.count('src="data:image/svg') == 4
    assert "<script" not in report
    tables = run_cli(*command, "--epochs", 3, "--arch", "ncf").out
    for text in (report, tables):
        assert f"{result['hit_rates']['ncf'][-1]:.3f}" in text
        assert f"{result['classification']['ncf'][-1]['f1']:.3f}" in text
