"""Formats evaluation results as tables."""

from collections.abc import Mapping, Sequence

from abovefold_trainer.evaluation.baselines import COSINE_BASELINE
from abovefold_trainer.evaluation.metrics import AUC, HIT_RATE, METRIC_NAMES
from abovefold_trainer.evaluation.results import (
    ContentAuc,
    Estimate,
    Estimates,
    EvaluationResults,
    MetricValue,
    SegmentMetrics,
)
from abovefold_trainer.reporting.tables import TextTable

PRIMARY_METRICS = (AUC, HIT_RATE)


def build_evaluation_tables(results: EvaluationResults) -> list[TextTable]:
    """Return the summary, each model's paired differences, any content AUC, and each breakdown."""
    tables = [_build_summary_table(results)]
    for model_label, differences in results.paired_differences.items():
        tables.append(_build_difference_table(model_label, differences))
    if results.content_auc:
        tables.append(_build_content_auc_table(results.content_auc))
    for breakdown_label, segments in results.breakdowns.items():
        tables.append(
            _build_breakdown_table(breakdown_label, segments, get_breakdown_rankers(results))
        )
    return tables


def get_breakdown_rankers(results: EvaluationResults) -> list[str]:
    """Return the labels of the rankers that breakdown tables and plots show."""
    return [*results.paired_differences, COSINE_BASELINE]


def _build_summary_table(results: EvaluationResults) -> TextTable:
    rows = []
    for label, estimates in results.estimates.items():
        diversity = results.diversity[label]
        rows.append(
            [
                label,
                *(_format_value(estimates[name].mean) for name in METRIC_NAMES),
                _format_value(diversity.intra_list_distance),
                _format_value(diversity.category_count, ".1f"),
                _format_value(diversity.coverage, ".1%"),
            ]
        )
    title = (
        f"{results.impression_count:,} impressions, {results.user_count:,} readers, "
        f"{results.article_count:,} articles"
    )
    return TextTable(title, ["", *METRIC_NAMES, "diversity", "categories", "coverage"], rows)


def _build_difference_table(model_label: str, differences: Estimates) -> TextTable:
    rows = [
        [baseline_label, *(_format_difference(estimates[name]) for name in PRIMARY_METRICS)]
        for baseline_label, estimates in differences.items()
    ]
    title = f"Gain of {model_label}, with paired 95% intervals"
    return TextTable(title, ["over", *PRIMARY_METRICS], rows)


def _build_content_auc_table(content_auc: ContentAuc) -> TextTable:
    rows = []
    for label, estimate in content_auc.estimates.items():
        difference = content_auc.paired_differences.get(label)
        gain = _format_difference(difference) if difference else ""
        rows.append([label, _format_value(estimate.mean), gain])
    title = f"Content AUC of {content_auc.impression_count:,} clicks, with paired 95% intervals"
    return TextTable(title, ["", "content AUC", "the model's gain"], rows)


def _build_breakdown_table(
    breakdown_label: str, segments: Mapping[str, SegmentMetrics], ranker_labels: Sequence[str]
) -> TextTable:
    rows = []
    for segment_label, segment in segments.items():
        cells = [_format_primary_metrics(segment.means[label]) for label in ranker_labels]
        rows.append([segment_label, f"{segment.impression_count:,}", *cells])
    title = f"{' / '.join(PRIMARY_METRICS)} by {breakdown_label}"
    return TextTable(title, ["", "impressions", *ranker_labels], rows)


def _format_primary_metrics(means: Mapping[str, MetricValue]) -> str:
    return " / ".join(_format_value(means[name]) for name in PRIMARY_METRICS)


def _format_difference(difference: Estimate) -> str:
    mean = _format_value(difference.mean, "+.3f")
    lower_bound = _format_value(difference.lower_bound, "+.3f")
    upper_bound = _format_value(difference.upper_bound, "+.3f")
    return f"{mean} [{lower_bound}, {upper_bound}]"


def _format_value(value: MetricValue, format_spec: str = ".3f") -> str:
    return "-" if value is None else format(value, format_spec)
