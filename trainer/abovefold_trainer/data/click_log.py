"""The in-memory click log: articles, user histories and impressions."""

import hashlib
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from abovefold.data.events import CLICK, EVENT_DTYPE, SKIP, EventArray, make_events
from abovefold.errors import InputError
from abovefold.types import Article
from abovefold.utils.arrays import IndexArray, Int64Array, Mask
from abovefold.utils.timestamps import DAY, HOUR, MISSING_TIMESTAMP, to_timestamp

# Imputed timestamps, relative to the first impression.
_PRE_LOG_ARTICLE_AGE = 7 * DAY
_HISTORY_AGE = 3 * DAY  # old enough that history clicks add no short-term popularity
_HISTORY_CLICK_INTERVAL = HOUR // 3600  # preserves the order of the clicks

# An undated log gets synthetic timestamps: each history is spread evenly over a month.
_UNDATED_END_TIMESTAMP = 20_000 * DAY
_UNDATED_HISTORY_DURATION = 30 * DAY
_UNDATED_IMPRESSION_INTERVAL = HOUR // 60

_TARGET_IMPRESSION_COUNT = 4096  # for a log that has only clicks
_NO_ROWS = np.empty(0, np.intp)

type UndatedImpression = tuple[IndexArray, Mask]
"""An impression's ``item_rows`` and ``is_clicked``."""


@dataclass(frozen=True, slots=True, eq=False)
class Impression:
    """Articles that were shown to one user at one time. It is hashed by identity."""

    user_id: str
    timestamp: int
    item_rows: IndexArray  # indices into ``ClickLog.articles``
    is_clicked: Mask  # parallel to ``item_rows``
    # Set only for MIND, whose submission file needs them.
    id: str = ""
    line_number: int = 0

    @property
    def clicked_rows(self) -> IndexArray:
        return self.item_rows[self.is_clicked]

    def to_events(self) -> EventArray:
        return make_events(
            timestamp=self.timestamp,
            article_row=self.item_rows,
            kind=np.where(self.is_clicked, CLICK, SKIP),
        )


@dataclass(frozen=True)
class ClickLog:
    """The input of training and evaluation.

    Attributes:
        articles: The articles. A "row" is an index into this sequence.
        histories: By user id, the rows that were clicked before the log began, oldest first.
        impressions: The impressions, in chronological order.
        has_labels: False if the source does not say which items were clicked.
        has_timestamps: False if the timestamps are synthetic, and only preserve each user's order.
        unknown_item_count: The impression items that were dropped for an unknown article id.
    """

    articles: Sequence[Article]
    histories: Mapping[str, IndexArray]
    impressions: Sequence[Impression]
    has_labels: bool = True
    has_timestamps: bool = True
    unknown_item_count: int = 0

    @classmethod
    def from_impressions(
        cls,
        articles: Sequence[Article],
        histories: Mapping[str, IndexArray],
        impressions: Iterable[Impression],
    ) -> Self:
        """Sort ``impressions``, and drop the articles that no history or impression references."""
        impressions = sort_by_timestamp(impressions)
        is_referenced = np.zeros(len(articles), bool)
        for rows in histories.values():
            is_referenced[rows] = True
        for impression in impressions:
            is_referenced[impression.item_rows] = True
        new_rows: NDArray[Any] = is_referenced.cumsum(dtype=np.int32) - 1
        return cls(
            [articles[row] for row in np.flatnonzero(is_referenced).tolist()],
            {user_id: new_rows[rows] for user_id, rows in histories.items()},
            [
                replace(impression, item_rows=new_rows[impression.item_rows])
                for impression in impressions
            ],
        )

    @classmethod
    def from_undated_impressions(
        cls,
        articles: Sequence[Article],
        histories: Mapping[str, IndexArray],
        impressions_by_user: Mapping[str, Sequence[UndatedImpression]],
    ) -> Self:
        """Assign synthetic timestamps, so that all users' last impressions are simultaneous."""
        impressions = []
        for user_id, user_impressions in impressions_by_user.items():
            for offset, (item_rows, is_clicked) in enumerate(reversed(user_impressions)):
                timestamp = _UNDATED_END_TIMESTAMP - offset * _UNDATED_IMPRESSION_INTERVAL
                impressions.append(Impression(user_id, timestamp, item_rows, is_clicked))
        return cls(articles, histories, sort_by_timestamp(impressions), has_timestamps=False)

    @classmethod
    def from_clicks(
        cls, articles: Sequence[Article], clicks_by_user: Mapping[str, IndexArray]
    ) -> Self:
        """Split each user's ordered clicks into a history and later one-item impressions."""
        max_impression_count = math.ceil(_TARGET_IMPRESSION_COUNT / len(clicks_by_user))
        is_clicked = np.ones(1, bool)
        histories = {}
        impressions_by_user = {}
        for user_id, rows in clicks_by_user.items():
            history_length = max(len(rows) - max_impression_count, len(rows) // 2)
            histories[user_id] = rows[:history_length]
            impressions_by_user[user_id] = [
                (item_rows, is_clicked) for item_rows in rows[history_length:, None]
            ]
        return cls.from_undated_impressions(articles, histories, impressions_by_user)

    @cached_property
    def impression_indices_by_user(self) -> dict[str, list[int]]:
        """Indices into ``impressions``, for every user who has a history or an impression."""
        indices_by_user: dict[str, list[int]] = {user_id: [] for user_id in self.histories}
        for index, impression in enumerate(self.impressions):
            indices_by_user.setdefault(impression.user_id, []).append(index)
        return indices_by_user

    @cached_property
    def published(self) -> Int64Array:
        """Each article's publication timestamp.

        It is the earlier of the article's own date and its first impression. With neither, or in
        an undated log, it is a week before the log's first impression.
        """
        pre_log_timestamp = self.impressions[0].timestamp - _PRE_LOG_ARTICLE_AGE
        if not self.has_timestamps:
            return np.full(len(self.articles), pre_log_timestamp)
        timestamps = np.full(len(self.articles), MISSING_TIMESTAMP)
        for impression in reversed(self.impressions):
            timestamps[impression.item_rows] = impression.timestamp
        for row, article in enumerate(self.articles):
            if article.published:
                timestamps[row] = min(timestamps[row], to_timestamp(article.published))
        return np.where(timestamps == MISSING_TIMESTAMP, pre_log_timestamp, timestamps)

    def get_user_impressions(self, user_id: str) -> list[Impression]:
        return [self.impressions[index] for index in self.impression_indices_by_user[user_id]]

    def get_clicked_rows(self, user_id: str) -> IndexArray:
        """Return the user's history, followed by their clicks in impressions, oldest first."""
        clicks = [impression.clicked_rows for impression in self.get_user_impressions(user_id)]
        return np.concatenate([self.histories.get(user_id, _NO_ROWS), *clicks])

    def get_history_events(self, user_id: str) -> EventArray:
        """Return the user's history as clicks, with imputed timestamps before the log."""
        rows = self.histories.get(user_id, _NO_ROWS)
        end_timestamp = self.impressions[0].timestamp
        if self.has_timestamps:
            end_timestamp -= _HISTORY_AGE
            interval = _HISTORY_CLICK_INTERVAL
        else:
            interval = _UNDATED_HISTORY_DURATION // (len(rows) + 1)
        timestamps = end_timestamp + interval * np.arange(-len(rows), 0)
        return make_events(timestamp=timestamps, article_row=rows, kind=CLICK)

    def get_user_events(self, user_id: str) -> EventArray:
        """Return all of the user's events, oldest first."""
        events = [impression.to_events() for impression in self.get_user_impressions(user_id)]
        return np.concatenate([self.get_history_events(user_id), *events], dtype=EVENT_DTYPE)

    def check_has_labels(self) -> None:
        if not self.has_labels:
            raise InputError("the log has no labels: training requires the clicked items")

    def compute_digest(self) -> str:
        """Return a hash that is equal for logs that would train the same model."""
        digest = hashlib.sha256(self.published.tobytes())
        for article in self.articles:
            digest.update(repr((article.id, article.text, article.category)).encode())
        for user_id, rows in self.histories.items():
            digest.update(user_id.encode() + rows.tobytes())
        for impression in self.impressions:
            digest.update(f"{impression.user_id} {impression.timestamp}".encode())
            digest.update(impression.item_rows.tobytes() + impression.is_clicked.tobytes())
        return digest.hexdigest()


def sort_by_timestamp(impressions: Iterable[Impression]) -> list[Impression]:
    """Return ``impressions`` in chronological order. The sort is stable."""
    return sorted(impressions, key=lambda impression: impression.timestamp)


def hash_article_texts(articles: Iterable[Article]) -> NDArray[np.uint32]:
    """Return each text's CRC-32, which identifies a training article without storing its text."""
    return np.array([zlib.crc32(article.text.encode()) for article in articles], "<u4")
