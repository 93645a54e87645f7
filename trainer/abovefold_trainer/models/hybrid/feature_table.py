"""Point-in-time features of each impression, computed by the SDK's feature assembly.

They are computed once and kept in flat tensors on the device, so a batch takes only a few gathers.
"""

import itertools
import math
from array import array
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from abovefold.config import FeatureConfig
from abovefold.data.events import CLICK, EventArray, EventLog
from abovefold.data.sparse_vector import ZERO_VECTOR
from abovefold.features.assembly import build_candidate_features, build_user_features
from abovefold.features.popularity import Popularity, compute_popularity
from abovefold.utils.arrays import IndexArray, Int64Array
from abovefold.utils.timestamps import MAX_TIMESTAMP
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.models.hybrid.log_state import LogArticles, RecentEvents
from abovefold_trainer.models.hybrid.model import CandidateTensors
from abovefold_trainer.models.training_data import to_tensor

_HISTORY_BATCH_SIZE = 4096  # users whose histories are inserted at once
_SENTINEL_KEY = 2**62  # the last trend key, so that every search result is in bounds


class CandidateBatch(NamedTuple):
    """Article rows and their features, each of shape (impression_count, candidate_count)."""

    rows: Tensor
    age_hours: Tensor
    trend: Tensor
    ctr_lift: Tensor
    long_term_popularity: Tensor
    skip_counts: Tensor

    def to_model_inputs(self, vectors: Tensor, item_features: Tensor) -> CandidateTensors:
        """Combine the features with the result of ``embed_articles`` for ``rows``."""
        return CandidateTensors(
            vectors,
            item_features,
            self.age_hours,
            self.trend,
            self.ctr_lift,
            self.long_term_popularity,
            self.skip_counts,
        )


class FeatureTable:
    """The features of each impression, from the events that strictly precede it.

    An item is one candidate of one impression. Item indices run through all the impressions.

    Attributes:
        item_offsets: The index of each impression's first item, followed by the item count.
        item_rows: The article row of each item.
        timestamps: The time of each impression.
    """

    def __init__(
        self,
        log: ClickLog,
        candidate_rows: Sequence[IndexArray],
        device: torch.device,
        config: FeatureConfig,
        max_popularity_snapshots: int,
    ) -> None:
        """``candidate_rows`` has the article rows of each impression's items."""
        self._article_count = len(log.articles)
        self._device = device
        self._config = config
        offsets = np.cumsum([0, *map(len, candidate_rows)])
        rows: NDArray[Any] = np.concatenate(candidate_rows, dtype=np.int32, casting="same_kind")
        timestamps = np.array([impression.timestamp for impression in log.impressions])
        self.item_offsets = to_tensor(offsets, device)
        self.item_rows = to_tensor(rows, device)
        self.timestamps = to_tensor(timestamps, device)

        # Two passes, by user and then by time, so that neither holds all the log's events.
        articles = LogArticles.from_click_log(log)
        self._compute_user_columns(log, articles, rows, offsets)
        boundaries = _find_snapshot_boundaries(timestamps, max_popularity_snapshots)
        self._compute_popularity_columns(log, articles, rows, offsets, boundaries)

    def get_histories(self, impression_indices: Tensor) -> tuple[Tensor, Tensor]:
        """Return article rows and weights. Each history ends in at least one zero-weight entry."""
        starts, lengths = self._history_spans[impression_indices].unbind(1)
        positions = torch.arange(int(lengths.max()) + 1, device=self._device)
        indices = torch.where(positions < lengths[:, None], starts[:, None] + positions, 0)
        return self._history_rows[indices].long(), self._history_weights[indices]

    def get_history_lengths(self, impression_indices: Tensor) -> Tensor:
        return self._history_spans[impression_indices, 1]

    def get_candidates(self, impression_indices: Tensor, item_indices: Tensor) -> CandidateBatch:
        """``item_indices`` has one row for each of ``impression_indices``."""
        rows = self.item_rows[item_indices].long()
        return CandidateBatch(
            rows=rows,
            age_hours=self._age_hours[item_indices],
            trend=self.get_trend(impression_indices, rows),
            ctr_lift=self._ctr_lift[item_indices].float(),
            long_term_popularity=self._long_term_popularity[item_indices].float(),
            skip_counts=self._skip_counts[item_indices].float(),
        )

    def get_trend(self, impression_indices: Tensor, rows: Tensor) -> Tensor:
        """Return the trend of any article ``rows``, including those that are not items."""
        keys = self._snapshot_indices[impression_indices, None] * self._article_count + rows
        indices = torch.searchsorted(self._trend_keys, keys)
        return self._trend_values[indices] * (self._trend_keys[indices] == keys)

    def _compute_user_columns(
        self, log: ClickLog, articles: LogArticles, rows: IndexArray, offsets: Int64Array
    ) -> None:
        config = self._config
        history_rows = array("i", [0])  # entry 0 is the padding
        history_weights = array("f", [0])
        history_spans = np.empty((len(log.impressions), 2), np.int64)
        age_hours = np.empty(len(rows), np.float32)
        skip_counts = np.empty(len(rows), np.float16)
        no_popularity = Popularity()
        for index, events in _iterate_prior_events(log, config):
            now = log.impressions[index].timestamp
            user = build_user_features(articles, events, now, config)
            history_spans[index] = len(history_rows), len(user.history.rows)
            history_rows.frombytes(user.history.rows.astype(np.intc).tobytes())
            history_weights.frombytes(user.history.weights.tobytes())
            items = slice(offsets[index], offsets[index + 1])
            features = build_candidate_features(
                articles, rows[items], user.skip_counts, no_popularity, now, config
            )
            age_hours[items] = features.age_hours
            skip_counts[items] = features.skip_counts
        self._history_rows = to_tensor(history_rows, self._device)
        self._history_weights = to_tensor(history_weights, self._device)
        self._history_spans = to_tensor(history_spans, self._device)
        self._age_hours = to_tensor(age_hours, self._device)
        self._skip_counts = to_tensor(skip_counts, self._device)

    def _compute_popularity_columns(
        self,
        log: ClickLog,
        articles: LogArticles,
        rows: IndexArray,
        offsets: Int64Array,
        boundaries: list[int],
    ) -> None:
        config = self._config
        ctr_lift = np.empty(len(rows), np.float16)
        long_term_popularity = np.empty(len(rows), np.float16)
        trend_keys = array("q")  # snapshot index * article count + article row
        trend_values = array("f")
        events = RecentEvents(log.impression_indices_by_user, config)
        for user_ids in itertools.batched(log.histories, _HISTORY_BATCH_SIZE, strict=False):
            events.add_events((user_id, log.get_history_events(user_id)) for user_id in user_ids)
        spans = tqdm(list(itertools.pairwise(boundaries)), "Popularity", leave=False, disable=None)
        for snapshot_index, (start, end) in enumerate(spans):
            impressions = log.impressions[start:end]
            items = slice(offsets[start], offsets[end])
            now = impressions[0].timestamp - 1
            user_id = impressions[0].user_id
            popularity = compute_popularity(events, user_id, now, rows[items], config)
            features = build_candidate_features(
                articles, rows[items], ZERO_VECTOR, popularity, now, config
            )
            ctr_lift[items] = features.ctr_lift
            long_term_popularity[items] = features.long_term_popularity
            # The whole trend vector is kept, since sampled catalog negatives need it too.
            keys = snapshot_index * self._article_count + popularity.trend.rows.astype(np.int64)
            trend_keys.frombytes(keys.tobytes())
            trend_values.frombytes(popularity.trend.values.tobytes())
            events.add_events(
                (impression.user_id, impression.to_events()) for impression in impressions
            )
        trend_keys.append(_SENTINEL_KEY)
        trend_values.append(0)
        snapshot_indices = np.arange(len(boundaries) - 1).repeat(np.diff(boundaries))
        self._snapshot_indices = to_tensor(snapshot_indices, self._device)
        self._trend_keys = to_tensor(trend_keys, self._device)
        self._trend_values = to_tensor(trend_values, self._device)
        self._ctr_lift = to_tensor(ctr_lift, self._device)
        self._long_term_popularity = to_tensor(long_term_popularity, self._device)


def _iterate_prior_events(log: ClickLog, config: FeatureConfig) -> Iterator[tuple[int, EventArray]]:
    """Yield each impression's index, and those of its user's earlier events that features read."""
    users = tqdm(log.impression_indices_by_user.items(), "Users", leave=False, disable=None)
    for user_id, indices in users:
        if not indices:
            continue
        event_log = EventLog()  # orders simultaneous events as a store does
        event_log.add_events(log.get_user_events(user_id))
        events = event_log.get_range(None, MAX_TIMESTAMP)
        timestamps = [log.impressions[index].timestamp for index in indices]
        ends: list[int] = events["timestamp"].searchsorted(timestamps).tolist()
        click_indices = np.flatnonzero(events["kind"] == CLICK)
        for index, end in zip(indices, ends, strict=True):
            # Without a lower bound, the cost would be quadratic in a user's event count.
            start = max(0, end - config.max_skip_events)
            if start:
                history_indices = click_indices[: click_indices.searchsorted(end)]
                start = int(history_indices[-config.max_history_events :].min(initial=start))
            yield index, events[start:end]


def _find_snapshot_boundaries(timestamps: Int64Array, max_count: int) -> list[int]:
    """Split the impressions into at most ``max_count`` spans, never within one timestamp."""
    _, first_indices = np.unique(timestamps, return_index=True)
    stride = math.ceil(len(first_indices) / max_count)
    return [*first_indices[::stride].tolist(), len(timestamps)]
