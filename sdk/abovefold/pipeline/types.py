"""The values that pass between stages."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from abovefold.data.events import EventArray
from abovefold.data.preferences import DeclaredInterests
from abovefold.features.assembly import CandidateFeatures, UserFeatures
from abovefold.features.user_profile import UserProfile
from abovefold.model.scorer import CandidateInputs
from abovefold.utils.arrays import FloatArray, IndexArray, argsort_descending


class Query(NamedTuple):
    """One user's state at the timestamp ``now``."""

    user_id: str
    now: int
    events: EventArray
    interests: DeclaredInterests | None
    features: UserFeatures
    profile: UserProfile


@dataclass(frozen=True)
class Candidates:
    """Scored articles: their catalog ``rows``, the scorer's ``inputs``, and their ``scores``."""

    rows: IndexArray
    inputs: CandidateInputs
    scores: FloatArray

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: IndexArray) -> Candidates:
        inputs = CandidateInputs(
            self.inputs.vectors.take(indices, axis=0),
            self.inputs.item_features.take(indices, axis=0),
            CandidateFeatures(*(column[indices] for column in self.inputs.features)),
        )
        return Candidates(self.rows[indices], inputs, self.scores[indices])

    def select_top(self, count: int) -> Candidates:
        """Return the ``count`` candidates with the highest scores, best first."""
        return self.take(argsort_descending(self.scores)[:count])

    def concatenate(self, other: Candidates) -> Candidates:
        feature_pairs = zip(self.inputs.features, other.inputs.features, strict=True)
        inputs = CandidateInputs(
            np.concatenate([self.inputs.vectors, other.inputs.vectors]),
            np.concatenate([self.inputs.item_features, other.inputs.item_features]),
            CandidateFeatures(*map(np.concatenate, feature_pairs)),
        )
        rows = np.concatenate([self.rows, other.rows])
        return Candidates(rows, inputs, np.concatenate([self.scores, other.scores]))
