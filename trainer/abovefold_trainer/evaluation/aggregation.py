"""Aggregates the predictions of all rankers into ``EvaluationResults``."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from abovefold.utils.arrays import FloatArray, IndexArray, Mask
from abovefold.utils.text import normalize_label
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.evaluation.metrics import (
    METRIC_NAMES,
    MetricArray,
    compute_confidence_intervals,
    compute_means,
    compute_metrics,
)
from abovefold_trainer.evaluation.replay import Predictions, group_by_timestamp
from abovefold_trainer.evaluation.results import (
    ContentAuc,
    DiversityMetrics,
    Estimate,
    EvaluationResults,
    MetricValue,
    SegmentMetrics,
)

# Inclusive ranges, by printed label.
_HISTORY_LENGTH_SEGMENTS = {
    "none": (0, 0),
    "1-5": (1, 5),
    "6-20": (6, 20),
    "21-50": (21, 50),
    "over 50": (51, math.inf),
}


def aggregate_results(
    log: ClickLog,
    model_predictions: Mapping[str, Predictions],
    baseline_predictions: Mapping[str, Predictions],
    *,
    embeddings: FloatArray,
    is_training_article: Mask,
) -> EvaluationResults:
    """Compute every ranker's metrics, and compare each model with each baseline.

    Args:
        log: The labeled log that was replayed.
        model_predictions: By printed label.
        baseline_predictions: By printed label.
        embeddings: A unit row for each article, for the diversity metrics.
        is_training_article: For each article, whether the model was trained on its text.
    """
    predictions_by_ranker = {**model_predictions, **baseline_predictions}
    metrics_by_ranker = {
        label: compute_metrics(log.impressions, predictions)
        for label, predictions in predictions_by_ranker.items()
    }
    impression_user_ids = [impression.user_id for impression in log.impressions]
    user_ids, user_indices = np.unique(impression_user_ids, return_inverse=True)

    paired_differences: dict[str, dict[str, dict[str, Estimate]]] = {}
    for model_label in model_predictions:
        paired_differences[model_label] = {}
        for baseline_label in baseline_predictions:
            differences = metrics_by_ranker[model_label] - metrics_by_ranker[baseline_label]
            estimates = _estimate_means(differences, user_indices)
            paired_differences[model_label][baseline_label] = estimates

    return EvaluationResults(
        impression_count=len(log.impressions),
        user_count=len(user_ids),
        article_count=len(log.articles),
        estimates={
            label: _estimate_means(values, user_indices)
            for label, values in metrics_by_ranker.items()
        },
        paired_differences=paired_differences,
        breakdowns={
            label: _compute_breakdown(metrics_by_ranker, masks)
            for label, masks in _build_segment_masks(log, is_training_article).items()
        },
        diversity={
            label: _compute_diversity(log, predictions, embeddings)
            for label, predictions in predictions_by_ranker.items()
        },
    )


def aggregate_content_auc(
    user_ids: Sequence[str],
    model_label: str,
    model_values: MetricArray,
    baseline_values: Mapping[str, MetricArray],
) -> ContentAuc:
    """Each array has one AUC for each of ``user_ids``, which has the user of each query."""
    _, user_indices = np.unique(user_ids, return_inverse=True)

    def estimate_by_label(values_by_label: Mapping[str, MetricArray]) -> dict[str, Estimate]:
        values = np.column_stack(list(values_by_label.values()))
        return _estimate_means(values, user_indices, list(values_by_label))

    differences = {label: model_values - values for label, values in baseline_values.items()}
    return ContentAuc(
        impression_count=len(user_ids),
        estimates=estimate_by_label({model_label: model_values, **baseline_values}),
        paired_differences=estimate_by_label(differences),
    )


def _estimate_means(
    values: MetricArray, user_indices: IndexArray, column_names: Sequence[str] = METRIC_NAMES
) -> dict[str, Estimate]:
    means = compute_means(values)
    lower_bounds, upper_bounds = compute_confidence_intervals(values, user_indices)
    return {
        name: Estimate(
            _to_metric_value(means[index]),
            _to_metric_value(lower_bounds[index]),
            _to_metric_value(upper_bounds[index]),
        )
        for index, name in enumerate(column_names)
    }


def _build_segment_masks(log: ClickLog, is_training_article: Mask) -> dict[str, dict[str, Mask]]:
    """Return masks over the impressions, by breakdown label and then by segment label."""
    history_lengths = _compute_history_lengths(log)
    has_training_click = np.array(
        [is_training_article[impression.clicked_rows].any() for impression in log.impressions]
    )
    return {
        "history length": {
            label: (min_length <= history_lengths) & (history_lengths <= max_length)
            for label, (min_length, max_length) in _HISTORY_LENGTH_SEGMENTS.items()
        },
        "clicked article": {
            "seen in training": has_training_click,
            "not seen": ~has_training_click,
        },
    }


def _compute_history_lengths(log: ClickLog) -> IndexArray:
    """Return, for each impression, the number of its user's strictly earlier clicks."""
    click_counts = Counter({user_id: len(rows) for user_id, rows in log.histories.items()})
    lengths: list[int] = []
    for group in group_by_timestamp(log.impressions):
        lengths.extend(click_counts[impression.user_id] for impression in group)
        for impression in group:
            click_counts[impression.user_id] += len(impression.clicked_rows)
    return np.array(lengths)


def _compute_breakdown(
    metrics_by_ranker: Mapping[str, MetricArray], mask_by_segment: Mapping[str, Mask]
) -> dict[str, SegmentMetrics]:
    segments = {}
    for segment_label, mask in mask_by_segment.items():
        if mask.any():
            means = {
                label: _compute_named_means(values[mask])
                for label, values in metrics_by_ranker.items()
            }
            segments[segment_label] = SegmentMetrics(int(mask.sum()), means)
    return segments


def _compute_named_means(values: MetricArray) -> dict[str, MetricValue]:
    means = compute_means(values)
    return {name: _to_metric_value(mean) for name, mean in zip(METRIC_NAMES, means, strict=True)}


def _compute_diversity(
    log: ClickLog, predictions: Predictions, embeddings: FloatArray
) -> DiversityMetrics:
    categories = np.array([normalize_label(article.category) for article in log.articles])
    is_recommended = np.zeros(len(log.articles), bool)
    list_statistics = []
    for prediction in predictions.values():
        rows = prediction.top_rows
        is_recommended[rows] = True
        if len(rows) > 1:
            vectors = embeddings[rows]
            cosines = vectors @ vectors.T
            pair_count = len(rows) * (len(rows) - 1)
            mean_distance = 1 - (cosines.sum() - cosines.trace()) / pair_count
            list_statistics.append([mean_distance, len(set(categories[rows]) - {""})])
    distance, category_count = compute_means(np.array(list_statistics, float).reshape(-1, 2))
    return DiversityMetrics(
        intra_list_distance=_to_metric_value(distance),
        category_count=_to_metric_value(category_count),
        coverage=float(is_recommended.mean()),
    )


def _to_metric_value(value: float) -> MetricValue:
    return None if np.isnan(value) else float(value)
