"""Features from a user's own events: the weighted history, and skip counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abovefold.config import FeatureConfig
from abovefold.data.duplicate_groups import DuplicateGroups
from abovefold.data.events import CLICK, DISLIKE, LIKE, SKIP, EventArray
from abovefold.data.sparse_vector import ZERO_VECTOR, SparseVector
from abovefold.utils.arrays import FloatArray, IndexArray


class History(NamedTuple):
    """A user's latest distinct articles, oldest first. A dislike has a negative weight."""

    rows: IndexArray
    weights: FloatArray
    kinds: NDArray[np.int32]


def build_history(events: EventArray, now: int, config: FeatureConfig) -> History:
    """Select and weight the history from one user's ``events``, which are in time order."""
    kinds = np.ascontiguousarray(events["kind"])
    indices = _select_history_events(events, kinds, config)
    kinds = kinds[indices]
    timestamps = np.minimum(events["timestamp"][indices], now)
    # Relative to the latest event, so that inactivity does not erase the history.
    decay = 1 / (1 + (timestamps[-1:] - timestamps) / config.history_decay_time)
    later_article_counts = len(timestamps) - timestamps.searchsorted(timestamps, "right")
    boost = 1 + config.recency_boost * 0.5**later_article_counts
    weight_by_kind = np.array([config.click_weight, config.like_weight, config.dislike_weight])
    weights = weight_by_kind[kinds] * decay
    # A dislike decays more slowly, and gets no boost.
    weights *= np.where(kinds == DISLIKE, 1, decay * boost)
    rows = events["article_row"][indices].astype(np.intp)
    return History(rows, weights.astype(np.float32), kinds)


def count_skips(
    events: EventArray, duplicate_groups: DuplicateGroups, config: FeatureConfig
) -> SparseVector:
    """Count one user's recent skips by article. A skip counts for the whole duplicate group."""
    recent_events = events[-config.max_skip_events :]
    skipped_rows = recent_events["article_row"][recent_events["kind"] == SKIP]
    if not len(skipped_rows):
        return ZERO_VECTOR
    rows, counts = np.unique(
        duplicate_groups.expand_to_duplicates(skipped_rows), return_counts=True
    )
    return SparseVector(rows.astype(np.intp), counts.astype(np.float32))


def _select_history_events(
    events: EventArray, kinds: NDArray[np.int32], config: FeatureConfig
) -> IndexArray:
    """Return sorted indices into ``events``, at most one for each article.

    A like or a dislike overrides a click on the same article, and later clicks do not evict it.
    """
    clicks = (kinds == CLICK).nonzero()[0][-config.max_history_events :]
    explicit = ((kinds == LIKE) | (kinds == DISLIKE)).nonzero()[0][-config.max_history_events :]
    by_priority = np.concatenate([clicks, explicit])[::-1]
    _, first_occurrences = np.unique(events["article_row"][by_priority], return_index=True)
    indices = np.sort(by_priority[first_occurrences])
    if len(indices) <= config.max_history_length:
        return indices
    latest = indices[-config.max_history_length :]
    likes = indices[kinds[indices] == LIKE][-config.max_explicit_feedback :]
    dislikes = indices[kinds[indices] == DISLIKE][-config.max_explicit_feedback :]
    return np.unique(np.concatenate([latest, likes, dislikes]))
