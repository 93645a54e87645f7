from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold_trainer.data.click_log import Impression
from abovefold_trainer.evaluation.metrics import (
    compute_auc,
    compute_confidence_intervals,
    compute_means,
    compute_metrics,
)
from abovefold_trainer.evaluation.replay import Prediction


def score_impression(labels, scores, top_rows=()):
    impression = Impression("user", 0, np.arange(len(labels)), np.array(labels, bool))
    prediction = Prediction(np.array(scores, float), np.array(top_rows, int))
    return compute_metrics([impression], {impression: prediction})[0].tolist()


def test_metrics_match_mind_definitions():
    # The clicks rank second and seventh of eight.
    actual = score_impression([0, 1, 0, 0, 0, 0, 1, 0], [8, 7, 6, 5, 4, 3, 2, 1], top_rows=[6, 99])
    second_gain = 1 / np.log2(3)
    seventh_gain = 1 / np.log2(8)
    ideal_dcg = 1 + second_gain
    ndcg_at_5 = second_gain / ideal_dcg
    ndcg_at_10 = (second_gain + seventh_gain) / ideal_dcg
    assert actual == pytest.approx([6 / 12, (1 / 2 + 1 / 7) / 2, ndcg_at_5, ndcg_at_10, 1])


def test_hit_rate_depends_on_top_rows_and_not_on_scores():
    assert score_impression([1, 0], [1, 0], top_rows=[1]) == [1, 1, 1, 1, 0]


def test_impression_without_clicks_defines_no_metric():
    assert np.isnan(score_impression([0, 0], [1, 0])).all()


def test_impression_without_skips_defines_only_hit_rate():
    *ranking_metrics, hit = score_impression([1, 1], [1, 0], top_rows=[1])
    assert np.isnan(ranking_metrics).all()
    assert hit == 1


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=2, max_size=12))
def test_auc_equals_fraction_of_correctly_ordered_pairs(items):
    scores = np.array([score for score, _ in items])
    is_positive = np.array([label for _, label in items])
    pair_scores = [
        (positive > negative) + (positive == negative) / 2
        for positive, negative in product(scores[is_positive], scores[~is_positive])
    ]
    expected = np.mean(pair_scores) if pair_scores else np.nan
    assert compute_auc(scores, is_positive) == pytest.approx(expected, nan_ok=True)


def test_ties_do_not_favor_logs_that_list_clicks_first():
    impressions = [Impression("user", 0, np.arange(4), np.arange(4) == 0) for _ in range(1000)]
    predictions = dict.fromkeys(impressions, Prediction(np.zeros(4), np.array([], int)))
    mean_auc, mean_mrr, *_ = compute_means(compute_metrics(impressions, predictions))
    assert mean_auc == 0.5
    assert mean_mrr == pytest.approx(np.mean([1, 1 / 2, 1 / 3, 1 / 4]), abs=0.03)


def test_undefined_values_are_ignored():
    values = np.array([[1, np.nan], [np.nan, np.nan], [3, np.nan]])
    np.testing.assert_equal(compute_means(values), [2, np.nan])
    bounds = compute_confidence_intervals(values, np.arange(3))
    np.testing.assert_equal(bounds, [[1, np.nan], [3, np.nan]])


def test_interval_has_normal_width_and_resamples_users():
    values = np.random.default_rng(0).normal(size=(400, 1))
    bounds = compute_confidence_intervals(values, np.arange(400))
    standard_error = values.std() / np.sqrt(400)
    assert np.ptp(bounds) == pytest.approx(2 * 1.96 * standard_error, rel=0.1)
    repeated = compute_confidence_intervals(values.repeat(5, axis=0), np.arange(400).repeat(5))
    assert repeated == pytest.approx(bounds)
