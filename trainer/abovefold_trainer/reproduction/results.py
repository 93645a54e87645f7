"""The results of both protocols. This module imports no torch, so reports do not either."""

from dataclasses import dataclass

from abovefold.utils.arrays import FloatArray
from abovefold_trainer.data.splits import Split
from abovefold_trainer.reproduction.metrics import ClassificationMetrics


@dataclass(frozen=True, kw_only=True)
class ReproductionResult:
    """The results of both protocols, by the name of a model or a baseline.

    Attributes:
        reported_epochs: The epochs that the tables show.
        user_count: The number of users that leave-one-out tests.
        hit_rates: For a model, one entry for each epoch from 1. For a baseline, one entry.
        classification: The metrics on the random split, with entries as in ``hit_rates``.
        split: The random split.
        final_scores: The scores of its test pairs, after the last epoch.
    """

    reported_epochs: list[int]
    user_count: int
    model_names: list[str]
    hit_rates: dict[str, list[float]]
    classification: dict[str, list[ClassificationMetrics]]
    split: Split
    final_scores: dict[str, FloatArray]

    @property
    def pair_count(self) -> int:
        """The number of test pairs in the random split."""
        return len(self.split.test_labels)

    def to_json(self) -> dict[str, object]:
        """Return the output of ``reproduce --json``."""
        return {
            "epochs": self.reported_epochs,
            "readers": self.user_count,
            "pairs": self.pair_count,
            "models": self.model_names,
            "hit_rates": self.hit_rates,
            "classification": {
                name: [metrics.to_json() for metrics in history]
                for name, history in self.classification.items()
            },
        }
