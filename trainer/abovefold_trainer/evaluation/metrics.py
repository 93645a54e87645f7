"""Per-impression ranking metrics as MIND defines them, and bootstrap intervals for their means.

They use only numpy, since ``abovefold evaluate`` runs on the base install.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from abovefold.utils.arrays import IndexArray, Mask
from abovefold_trainer.data.click_log import Impression
from abovefold_trainer.evaluation.replay import Prediction, Predictions, Scores

# These are printed labels and JSON keys.
AUC = "AUC"
HIT_RATE = "hit@10"
METRIC_NAMES = (AUC, "MRR", "nDCG@5", "nDCG@10", HIT_RATE)

_RESAMPLE_COUNT = 1000
_INTERVAL_PERCENTILES = (2.5, 97.5)

type MetricArray = NDArray[np.float64]
"""Metric values, with NaN where one is undefined."""


def compute_metrics(impressions: Sequence[Impression], predictions: Predictions) -> MetricArray:
    """Return an array of shape (len(impressions), len(METRIC_NAMES))."""
    rng = np.random.default_rng(0)
    rows = [
        _compute_impression_metrics(impression, predictions[impression], rng)
        for impression in impressions
    ]
    return np.array(rows)


def compute_auc(scores: Scores, is_positive: Mask) -> float:
    """Return the ROC AUC, in which a tie counts half, or NaN if there is only one class."""
    if is_positive.all() or not is_positive.any():
        return np.nan
    positive_scores = scores[is_positive]
    negative_scores = np.sort(scores[~is_positive])
    lower_counts = negative_scores.searchsorted(positive_scores, "left")
    lower_or_equal_counts = negative_scores.searchsorted(positive_scores, "right")
    return float((lower_counts + lower_or_equal_counts).mean() / 2 / len(negative_scores))


def compute_means(values: MetricArray) -> MetricArray:
    """Return each column's mean over the rows in which it is defined."""
    defined_counts = (~np.isnan(values)).sum(axis=0, dtype=float)
    return _divide_or_nan(np.nansum(values, axis=0), defined_counts)


def compute_confidence_intervals(values: MetricArray, user_indices: IndexArray) -> MetricArray:
    """Return a 95% bootstrap interval for each column's mean.

    It resamples users, since one user's impressions are not independent.

    Args:
        values: Shape (impression_count, metric_count). For a paired interval, pass differences.
        user_indices: Each impression's user, numbered consecutively from 0.

    Returns:
        The lower and upper bounds, of shape (2, metric_count).
    """
    rng = np.random.default_rng(0)
    user_count = user_indices.max() + 1
    metric_count = values.shape[1]
    # For each user and metric: the sum and the count of the defined values.
    user_totals = np.zeros((user_count, 2, metric_count))
    np.add.at(user_totals, user_indices, np.stack([np.nan_to_num(values), ~np.isnan(values)], 1))

    resampled_means = np.empty((_RESAMPLE_COUNT, metric_count))
    for index in range(_RESAMPLE_COUNT):
        sampled_users = rng.integers(user_count, size=user_count)
        user_weights = np.bincount(sampled_users, minlength=user_count)
        sums, counts = np.tensordot(user_weights, user_totals, 1)
        resampled_means[index] = _divide_or_nan(sums, counts)

    is_defined = ~np.isnan(resampled_means).all(axis=0)
    bounds = np.full((2, metric_count), np.nan)
    bounds[:, is_defined] = np.nanpercentile(
        resampled_means[:, is_defined], _INTERVAL_PERCENTILES, axis=0
    )
    return bounds


def _compute_impression_metrics(
    impression: Impression, prediction: Prediction, rng: np.random.Generator
) -> list[float]:
    """Return values in the order of ``METRIC_NAMES``."""
    is_clicked = impression.is_clicked
    if not is_clicked.any():
        return [np.nan] * len(METRIC_NAMES)
    hit = float(np.isin(impression.clicked_rows, prediction.top_rows).any())
    if is_clicked.all():  # all orders are equivalent
        return [np.nan, np.nan, np.nan, np.nan, hit]
    # Ties are broken at random, since some logs list the clicked items first.
    order = np.lexsort((rng.random(len(is_clicked)), -prediction.scores))
    click_ranks = np.flatnonzero(is_clicked[order]) + 1
    return [
        compute_auc(prediction.scores, is_clicked),
        float(np.mean(1 / click_ranks)),
        _compute_ndcg(click_ranks, cutoff=5),
        _compute_ndcg(click_ranks, cutoff=10),
        hit,
    ]


def _compute_ndcg(click_ranks: IndexArray, cutoff: int) -> float:
    """``click_ranks`` are one-based."""
    ideal_ranks = np.arange(min(len(click_ranks), cutoff)) + 1
    dcg = (1 / np.log2(click_ranks[click_ranks <= cutoff] + 1)).sum()
    ideal_dcg = (1 / np.log2(ideal_ranks + 1)).sum()
    return float(dcg / ideal_dcg)


def _divide_or_nan(sums: MetricArray, counts: MetricArray) -> MetricArray:
    means: MetricArray = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
    return means
