"""A click log's articles and events, in the forms that the SDK's feature functions take."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from abovefold.config import FeatureConfig
from abovefold.data.catalog import Catalog
from abovefold.data.duplicate_groups import NO_GROUP, DuplicateGroups
from abovefold.data.events import EventArray, EventLog, concatenate_events, is_positive
from abovefold.deduplication.clustering import assign_duplicate_groups
from abovefold.deduplication.signature import compute_signatures
from abovefold.utils.arrays import Int64Array
from abovefold.utils.timestamps import MAX_TIMESTAMP, to_datetime
from abovefold_trainer.data.click_log import ClickLog


@dataclass(frozen=True)
class LogArticles:
    """The ``ArticleMetadata`` that a store would have after the replay added a log's articles."""

    published: Int64Array
    duplicate_groups: DuplicateGroups

    @classmethod
    def from_click_log(cls, log: ClickLog) -> Self:
        dated_articles = (
            replace(article, published=to_datetime(timestamp))
            for article, timestamp in zip(log.articles, log.published.tolist(), strict=True)
        )
        group_ids = assign_duplicate_groups(
            compute_signatures(dated_articles, added=0),
            Catalog(vector_dim=0, item_feature_count=0),
            stored_matches=(),
            unused_group_ids=itertools.count(NO_GROUP + 1),
        )
        return cls(log.published, DuplicateGroups(np.array(group_ids, np.int64)))

    @property
    def added(self) -> Int64Array:
        """Features use this only for an undated article, and a log dates every article."""
        return self.published


class RecentEvents:
    """A ``PopularityEvents`` of bounded size: it keeps only the events that popularity reads."""

    def __init__(self, user_ids: Iterable[str], config: FeatureConfig) -> None:
        self._user_indices = {user_id: index for index, user_id in enumerate(user_ids)}
        self._config = config
        self.all_events = EventLog()
        self.positive_events = EventLog()

    def get_user_index(self, user_id: str) -> int:
        return self._user_indices[user_id]

    def add_events(self, events_by_user: Iterable[tuple[str, EventArray]]) -> None:
        """Insert pairs of a user id and their events. Later queries must not precede them."""
        arrays = []
        for user_id, events in events_by_user:
            events["user_index"] = self._user_indices[user_id]
            arrays.append(events)
        new_events = concatenate_events(arrays)
        self.positive_events.add_events(new_events.compress(is_positive(new_events)))
        self.all_events.add_events(new_events)

        config = self._config
        max_positive_events = max(config.trend_max_events, config.long_term_max_events)
        self.positive_events = _truncate_log(self.positive_events, max_positive_events)
        self.all_events = _truncate_log(self.all_events, config.ctr_lift_max_events)


def _truncate_log(event_log: EventLog, min_length: int) -> EventLog:
    """Keep at least the latest ``min_length`` events. Waiting for twice that amortizes the copy."""
    if len(event_log) <= 2 * min_length:
        return event_log
    truncated = EventLog()
    truncated.add_events(event_log.get_range(None, MAX_TIMESTAMP)[-min_length:].copy())
    return truncated
