"""The paper's metrics: hit rate, and binary classification metrics."""

from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from abovefold.utils.arrays import FloatArray, Mask
from abovefold_trainer.data.splits import TEST_NEGATIVE_COUNT

_HIT_RATE_DEPTH = 10


@dataclass(frozen=True, kw_only=True)
class ClassificationMetrics:
    accuracy: float
    precision: float
    recall: float
    f1: float
    roc_auc: float
    confusion_matrix: list[list[int]]  # indexed by label, then by prediction; 1 is a click

    def to_json(self) -> dict[str, object]:
        return {
            "accuracy": self.accuracy,
            "precision": self.precision,
            "recall": self.recall,
            "f1": self.f1,
            "roc_auc": self.roc_auc,
            "confusion": self.confusion_matrix,
        }


def compute_hit_rate(scores: FloatArray) -> float:
    """Return HR@10 for leave-one-out ``scores``. A tie counts as its probability of a hit."""
    rows = scores.reshape(-1, 1 + TEST_NEGATIVE_COUNT)
    click_scores = rows[:, :1]
    higher_counts = (~(rows <= click_scores)).sum(axis=1)  # negated, so that NaN is never a hit
    tie_counts = np.maximum((rows == click_scores).sum(axis=1), 1)
    return float(np.clip((_HIT_RATE_DEPTH - higher_counts) / tie_counts, 0, 1).mean())


def compute_classification_metrics(
    scores: FloatArray, labels: Mask, threshold: float
) -> ClassificationMetrics:
    """A score above ``threshold`` predicts a click. ``labels`` must have both classes."""
    predictions = scores > threshold
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, predictions, average="binary", zero_division=0
    )
    return ClassificationMetrics(
        accuracy=float(metrics.accuracy_score(labels, predictions)),
        precision=float(precision),
        recall=float(recall),
        f1=float(f1),
        # scikit-learn rejects NaN, and one diverged model must not end the whole comparison.
        roc_auc=float(metrics.roc_auc_score(labels, np.nan_to_num(scores))),
        confusion_matrix=metrics.confusion_matrix(labels, predictions).tolist(),
    )
