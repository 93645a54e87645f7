"""Popularity features, from the events of a store's other users."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from abovefold.config import FeatureConfig
from abovefold.data.events import UNKNOWN_USER_INDEX, EventArray, EventLog, is_positive
from abovefold.data.sparse_vector import ZERO_VECTOR, SparseVector
from abovefold.utils.arrays import FloatArray, IndexArray


class PopularityEvents(Protocol):
    """What popularity needs about events: an ``EventIndex``, or the trainer's bounded version."""

    all_events: EventLog
    positive_events: EventLog

    def get_user_index(self, user_id: str) -> int: ...


class Popularity(NamedTuple):
    """Popularity by catalog row. ``top_k`` uses only ``trend``; ``rank`` uses all three.

    Attributes:
        trend: Short-term popularity: the article's fraction of the latest clicks.
        ctr_lift: The log ratio of its clicks to those expected from its impressions.
        long_term: The logarithm of its click count over the last weeks.
    """

    trend: SparseVector = ZERO_VECTOR
    ctr_lift: SparseVector = ZERO_VECTOR
    long_term: SparseVector = ZERO_VECTOR


def compute_popularity(
    events: PopularityEvents, user_id: str, now: int, rows: IndexArray, config: FeatureConfig
) -> Popularity:
    """Compute all three features at ``now``, for at least ``rows``, excluding ``user_id``."""
    user_index = events.get_user_index(user_id)
    rows = np.unique(rows)
    return Popularity(
        trend=TrendCache(events, now, config).get_trend(user_id),
        ctr_lift=_compute_ctr_lift(events, user_index, now, rows, config),
        long_term=_compute_long_term_popularity(events, user_index, now, rows, config),
    )


class TrendCache:
    """Short-term popularity at one time. Users with no recent click share one result."""

    def __init__(self, events: PopularityEvents, now: int, config: FeatureConfig) -> None:
        self._events = events
        self._now = now
        self._config = config
        self._clicks = events.positive_events.get_recent(
            now, config.trend_window, config.trend_max_events
        )

    def get_trend(self, user_id: str) -> SparseVector:
        """Return the trend without the clicks of ``user_id``."""
        user_index = self._events.get_user_index(user_id)
        if user_index in self._clicks["user_index"]:
            return self._compute_trend(user_index)
        return self._shared_trend

    @cached_property
    def _shared_trend(self) -> SparseVector:
        return self._compute_trend(UNKNOWN_USER_INDEX)

    def _compute_trend(self, user_index: int) -> SparseVector:
        config = self._config
        clicks = _exclude_user(self._clicks, user_index)
        if not len(clicks):
            return ZERO_VECTOR
        counts = _compute_decayed_counts(clicks, self._now, config.trend_decay_time)
        fractions = counts.values / (counts.values.sum() + config.trend_pseudo_count)
        values = np.log1p(fractions / np.float32(config.trend_reference_fraction))
        return SparseVector(counts.rows, _compute_shrinkage(clicks["user_index"], config) * values)


def _compute_ctr_lift(
    events: PopularityEvents, user_index: int, now: int, rows: IndexArray, config: FeatureConfig
) -> SparseVector:
    """An impression's expected clicks are its user's CTR, so a log with no skips gives zero."""
    recent = events.all_events.get_recent(now, config.ctr_lift_window, config.ctr_lift_max_events)
    impressions = _exclude_user(recent, user_index)
    if not len(impressions) or not len(rows):
        return ZERO_VECTOR
    users = (impressions["user_index"] - impressions["user_index"].min()).astype(np.intp)
    articles = impressions["article_row"].astype(np.intp)
    is_click = is_positive(impressions)
    user_impression_counts = np.bincount(users)
    user_click_counts = np.bincount(users[is_click], minlength=len(user_impression_counts))
    user_ctrs = user_click_counts / np.maximum(user_impression_counts, 1)
    row_count = rows.max() + 1
    actual_clicks = np.bincount(articles[is_click], minlength=row_count)[rows]
    expected_clicks = np.bincount(articles, user_ctrs[users], minlength=row_count)[rows]
    pseudo_count = config.ctr_lift_pseudo_count
    ratios = ((actual_clicks + pseudo_count) / (expected_clicks + pseudo_count)).astype(np.float32)
    return SparseVector(rows, _compute_shrinkage(users, config) * np.log(ratios))


def _compute_long_term_popularity(
    events: PopularityEvents, user_index: int, now: int, rows: IndexArray, config: FeatureConfig
) -> SparseVector:
    all_clicks = events.positive_events.get_recent(
        now, config.long_term_window, config.long_term_max_events
    )
    is_requested = np.zeros(rows.max(initial=0) + 2, bool)  # higher rows clip to the last entry
    is_requested[rows] = True
    clicks = all_clicks.compress(is_requested.take(all_clicks["article_row"], mode="clip"))
    clicks = _exclude_user(clicks, user_index)
    if not len(clicks):
        return ZERO_VECTOR
    counts = _compute_decayed_counts(clicks, now, config.long_term_decay_time)
    values: FloatArray = np.log1p(counts.values / np.float32(config.long_term_reference_count))
    recent_users = all_clicks["user_index"][-config.trend_max_events :]
    users = np.concatenate([clicks["user_index"], recent_users])
    return SparseVector(
        counts.rows, _compute_shrinkage(users[users != user_index], config) * values
    )


def _exclude_user(events: EventArray, user_index: int) -> EventArray:
    return events.compress(events["user_index"] != user_index)


def _compute_decayed_counts(clicks: EventArray, now: int, decay_time: int) -> SparseVector:
    """Sum exponentially decayed clicks by article, counting each user's first click only."""
    article_user_pairs = clicks["article_row"].astype(np.int64) << 32 | clicks["user_index"]
    article_user_pairs, first_indices = np.unique(article_user_pairs, return_index=True)
    decayed = np.exp((clicks["timestamp"][first_indices] - now) / decay_time)
    rows, offsets = np.unique(article_user_pairs >> 32, return_index=True)
    return SparseVector(rows, np.add.reduceat(decayed, offsets).astype(np.float32))


def _compute_shrinkage(user_indices: NDArray[np.integer], config: FeatureConfig) -> np.float32:
    """Return a factor in [0, 1) that is near zero when a few users share one device."""
    user_count = int(np.count_nonzero(np.bincount(user_indices - user_indices.min())))
    return np.float32(user_count**2 / (user_count**2 + config.half_saturation_user_count**2))
