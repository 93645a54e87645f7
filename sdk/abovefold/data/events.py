"""Events as numpy records, sorted by time and indexed by user."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abovefold.types import EVENT_KINDS, EventKind
from abovefold.utils.arrays import Mask, grow_array
from abovefold.utils.timestamps import MAX_TIMESTAMP

CLICK = EVENT_KINDS.index("click")
LIKE = EVENT_KINDS.index("like")
DISLIKE = EVENT_KINDS.index("dislike")
SKIP = EVENT_KINDS.index("skip")
UNKNOWN_USER_INDEX = -1

EVENT_DTYPE = np.dtype(
    [("timestamp", "i8"), ("article_row", "i4"), ("user_index", "i4"), ("kind", "i4")]
)
EventArray = NDArray[Any]
"""Records of ``EVENT_DTYPE``. Filter them with ``compress``: a boolean index is much slower."""

# numpy copies records field by field, and raw bytes in one pass.
_RAW_DTYPE = np.dtype(f"V{EVENT_DTYPE.itemsize}")
_IDENTITY_FIELDS = ["timestamp", "article_row", "kind"]


def make_events(*, timestamp: ArrayLike, article_row: ArrayLike, kind: ArrayLike) -> EventArray:
    """Return one event for each ``article_row``. ``EventIndex`` assigns the ``user_index``."""
    events = np.zeros(np.size(article_row), EVENT_DTYPE)
    events["timestamp"] = timestamp
    events["article_row"] = article_row
    events["kind"] = kind
    return events


def concatenate_events(arrays: Iterable[EventArray]) -> EventArray:
    raw_arrays = [np.empty(0, _RAW_DTYPE), *(events.view(_RAW_DTYPE) for events in arrays)]
    return np.concatenate(raw_arrays).view(EVENT_DTYPE)


def is_positive(events: EventArray) -> Mask:
    """Return which events are clicks or likes."""
    mask: Mask = events["kind"] <= LIKE  # these two kinds have the lowest codes
    return mask


def filter_by_kind(events: EventArray, kind: EventKind | None) -> EventArray:
    """Return the events of ``kind``, or all of them if it is ``None``."""
    if kind is None:
        return events
    return events.compress(events["kind"] == EVENT_KINDS.index(kind))


class EventLog:
    """Events in time order. The cost of adding recent events is independent of its length."""

    def __init__(self) -> None:
        self._events = np.empty(0, EVENT_DTYPE)
        self._timestamps = np.empty(0, np.int64)  # searchsorted would copy a strided column
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def get_range(self, start_time: int | None, end_time: int) -> EventArray:
        """Return a view of the events from ``start_time`` to ``end_time``, both inclusive."""
        timestamps = self._timestamps[: self._length]
        start = 0 if start_time is None else timestamps.searchsorted(start_time)
        return self._events[start : timestamps.searchsorted(end_time, "right")]

    def get_recent(self, now: int, window: int, max_count: int) -> EventArray:
        """Return a view of the latest ``max_count`` events in the ``window`` ending at ``now``."""
        return self.get_range(now - window, now)[-max_count:]

    def add_events(self, events: EventArray) -> None:
        """Insert ``events``, in any order. The log may take ownership of the array."""
        if not len(events):
            return
        if not self._length:
            self._events = _sort_events(events)
            self._timestamps = self._events["timestamp"].copy()
            self._length = len(events)
            return
        start = self._find_index(events["timestamp"].min())
        tail = _sort_events(concatenate_events([self._events[start : self._length], events]))
        length = start + len(tail)
        if length > len(self._events):
            capacity = length + length // 4
            self._events = grow_array(self._events.view(_RAW_DTYPE), capacity).view(EVENT_DTYPE)
            self._timestamps = grow_array(self._timestamps, capacity)
        self._replace_tail(start, tail)

    def remove_events(self, user_index: int, events: EventArray) -> None:
        """Remove ``events``, which belong to ``user_index`` and are in time order."""
        if not len(events):
            return
        start = self._find_index(events["timestamp"][0])
        tail = self._events[start : self._length]
        user_indices = np.flatnonzero(tail["user_index"] == user_index)
        keep = np.ones(len(tail), bool)
        keep[user_indices] = _is_absent(tail[user_indices], events)
        self._replace_tail(start, tail.compress(keep))

    def _find_index(self, timestamp: int) -> int:
        return int(self._timestamps[: self._length].searchsorted(timestamp))

    def _replace_tail(self, start: int, tail: EventArray) -> None:
        self._length = start + len(tail)
        self._events[start : self._length].view(_RAW_DTYPE)[:] = tail.view(_RAW_DTYPE)
        self._timestamps[start : self._length] = tail["timestamp"]


class EventIndex:
    """An event log for each user, and two across all users.

    Attributes:
        all_events: Every user's events.
        positive_events: Every user's clicks and likes.
    """

    def __init__(self) -> None:
        self._users: dict[str, tuple[int, EventLog]] = {}
        self._unused_user_indices = itertools.count()
        self.all_events = EventLog()
        self.positive_events = EventLog()

    def add_events(self, events_by_user: Iterable[tuple[str, EventArray]]) -> None:
        """Insert pairs of a user id and their events. This sets each array's ``user_index``."""
        arrays = []
        for user_id, events in events_by_user:
            if user_id not in self._users:
                self._users[user_id] = next(self._unused_user_indices), EventLog()
            user_index, user_log = self._users[user_id]
            events["user_index"] = user_index
            user_log.add_events(events)
            arrays.append(events)
        new_events = concatenate_events(arrays)
        self.positive_events.add_events(new_events.compress(is_positive(new_events)))
        self.all_events.add_events(new_events)

    def remove_events(self, user_id: str, events: EventArray) -> None:
        """Remove ``events``, a copy of part of the result of ``get_user_events``."""
        if not len(events):
            return
        user_index, user_log = self._users[user_id]
        for event_log in (self.all_events, self.positive_events, user_log):
            event_log.remove_events(user_index, events)
        if not len(user_log):
            del self._users[user_id]

    def get_user_index(self, user_id: str) -> int:
        """Return the ``user_index`` in the user's events, or ``UNKNOWN_USER_INDEX``."""
        return self._users[user_id][0] if user_id in self._users else UNKNOWN_USER_INDEX

    def get_user_events(
        self, user_id: str, *, start_time: int | None = None, end_time: int = MAX_TIMESTAMP
    ) -> EventArray:
        """Return a view of the user's events in the inclusive time range, oldest first."""
        if user_id not in self._users:
            return np.empty(0, EVENT_DTYPE)
        _, user_log = self._users[user_id]
        return user_log.get_range(start_time, end_time)

    def find_new_events(self, user_id: str, events: EventArray) -> Mask:
        """Return which of the non-empty ``events`` the user does not have yet."""
        timestamps = events["timestamp"]
        stored = self.get_user_events(
            user_id, start_time=timestamps.min(), end_time=timestamps.max()
        )
        return _is_absent(events, stored)


def _sort_events(events: EventArray) -> EventArray:
    """Ties are ordered too, so that results do not depend on the order of insertion."""
    timestamps = events["timestamp"]
    if (timestamps[1:] > timestamps[:-1]).all():
        return events
    return events.take(np.lexsort((events["kind"], events["article_row"], timestamps)))


def _is_absent(events: EventArray, reference: EventArray) -> Mask:
    """Return which of ``events`` are not in ``reference``, ignoring ``user_index``."""
    present = set(reference[_IDENTITY_FIELDS].tolist())
    return np.array([event not in present for event in events[_IDENTITY_FIELDS].tolist()], bool)
