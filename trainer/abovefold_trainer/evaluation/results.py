"""Evaluation results. The ``to_json`` methods define the public keys of ``evaluate --json``."""

from collections.abc import Mapping
from dataclasses import dataclass

type MetricValue = float | None
"""``None`` if no impression defines the metric."""


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% confidence interval."""

    mean: MetricValue
    lower_bound: MetricValue
    upper_bound: MetricValue

    def to_json(self) -> dict[str, object]:
        return {"value": self.mean, "low": self.lower_bound, "high": self.upper_bound}


type Estimates = dict[str, dict[str, Estimate]]
"""By ranker label, then by metric name."""


@dataclass(frozen=True)
class SegmentMetrics:
    """The mean metrics over a subset of the impressions."""

    impression_count: int
    means: dict[str, dict[str, MetricValue]]  # by ranker label, then by metric name

    def to_json(self) -> dict[str, object]:
        return {"impressions": self.impression_count, "rankers": self.means}


@dataclass(frozen=True)
class DiversityMetrics:
    """Statistics of a ranker's top-k lists."""

    intra_list_distance: MetricValue  # the mean cosine distance between two articles in a list
    category_count: MetricValue  # the mean number of distinct categories in a list
    coverage: float  # the fraction of all articles that are in at least one list

    def to_json(self) -> dict[str, object]:
        return {
            "diversity": self.intra_list_distance,
            "categories": self.category_count,
            "coverage": self.coverage,
        }


@dataclass(frozen=True)
class ContentAuc:
    """The results of ``content_auc``.

    Attributes:
        impression_count: The number of impressions that define it.
        estimates: By ranker label.
        paired_differences: By baseline label, the model's AUC minus the baseline's.
    """

    impression_count: int
    estimates: dict[str, Estimate]
    paired_differences: dict[str, Estimate]

    def to_json(self) -> dict[str, object]:
        return {
            "impressions": self.impression_count,
            "rankers": _serialize_values(self.estimates),
            "gains": _serialize_values(self.paired_differences),
        }


@dataclass(frozen=True)
class EvaluationResults:
    """The aggregated metrics of every ranker.

    Attributes:
        estimates: The metrics over all impressions.
        paired_differences: By model label, that model's metrics minus each baseline's.
        breakdowns: By breakdown label, then by segment label. Empty segments are omitted.
        diversity: By ranker label.
        content_auc: ``None`` unless the log has times and no skips.
    """

    impression_count: int
    user_count: int
    article_count: int
    estimates: Estimates
    paired_differences: dict[str, Estimates]
    breakdowns: dict[str, dict[str, SegmentMetrics]]
    diversity: dict[str, DiversityMetrics]
    content_auc: ContentAuc | None = None

    def to_json(self) -> dict[str, object]:
        return {
            "impressions": self.impression_count,
            "readers": self.user_count,
            "articles": self.article_count,
            "rankers": _serialize_estimates(self.estimates),
            "gains": {
                label: _serialize_estimates(differences)
                for label, differences in self.paired_differences.items()
            },
            "breakdowns": {
                label: _serialize_values(segments) for label, segments in self.breakdowns.items()
            },
            "variety": _serialize_values(self.diversity),
            "content_auc": self.content_auc.to_json() if self.content_auc else None,
        }


def _serialize_estimates(estimates: Estimates) -> dict[str, object]:
    return {label: _serialize_values(by_metric) for label, by_metric in estimates.items()}


def _serialize_values(
    mapping: Mapping[str, Estimate | SegmentMetrics | DiversityMetrics],
) -> dict[str, object]:
    return {key: value.to_json() for key, value in mapping.items()}
