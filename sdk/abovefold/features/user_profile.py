"""The user profile: the weighted vectors that the model attends to."""

from typing import NamedTuple

import numpy as np

from abovefold.config import FeatureConfig
from abovefold.data.events import CLICK, DISLIKE
from abovefold.data.preferences import DeclaredInterests
from abovefold.features.history import History
from abovefold.utils.arrays import FloatArray


class UserProfile(NamedTuple):
    """One entry for each history article, followed by one for each declared interest.

    Attributes:
        vectors: Shape (entry_count, vector_dim).
        weights: Shape (entry_count,). Negative for a dislike.
    """

    vectors: FloatArray
    weights: FloatArray

    @property
    def is_cold_start(self) -> bool:
        return not (self.weights > 0).any()


def build_user_profile(
    history: History,
    history_vectors: FloatArray,
    interests: DeclaredInterests | None,
    config: FeatureConfig,
) -> UserProfile:
    """Combine ``history`` with ``interests``.

    With neither dislikes nor interests, as in a click log, the weights are ``history.weights``.
    """
    weights = _discount_disliked_clicks(history, history_vectors, config)
    if not interests or not interests.texts:
        return UserProfile(history_vectors, weights)
    interest_count = len(interests.texts)
    # Proportional to the history, so that a long history never outweighs the interests.
    proportional_weight = config.min_interest_fraction * weights[weights > 0].sum() / interest_count
    interest_weight = max(config.min_interest_weight, proportional_weight)
    return UserProfile(
        np.concatenate([history_vectors, interests.vectors]),
        np.concatenate([weights, np.full(interest_count, interest_weight, np.float32)]),
    )


def _discount_disliked_clicks(
    history: History, vectors: FloatArray, config: FeatureConfig
) -> FloatArray:
    """Return the history's weights, with each click reduced by later dislikes that resemble it."""
    dislike_indices = np.flatnonzero(history.kinds == DISLIKE)
    if not len(dislike_indices):
        return history.weights
    cosines = np.einsum("ij,kj->ik", vectors, vectors[dislike_indices])
    cosine_range = config.dislike_max_cosine - config.dislike_min_cosine
    similarities = np.clip((cosines - config.dislike_min_cosine) / cosine_range, 0, 1)
    similarities *= np.arange(len(vectors))[:, None] < dislike_indices
    similarities *= (history.kinds == CLICK)[:, None]
    dislike_totals = -(similarities * history.weights[dislike_indices]).sum(1)
    weights: FloatArray = history.weights / (1 + config.dislike_discount * dislike_totals)
    return weights
