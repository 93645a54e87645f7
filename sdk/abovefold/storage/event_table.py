"""The ``events`` table."""

from collections.abc import Sequence
from typing import NamedTuple

from abovefold.storage.database import ChangeKind, Database
from abovefold.types import EVENT_KINDS, Event, EventKind
from abovefold.utils.arrays import Int64Array
from abovefold.utils.timestamps import to_timestamp

_INSERT_EVENT = "INSERT INTO events VALUES (?, ?, ?, make_timestamp(?::BIGINT), ?)"
_INSERT_EVENTS = """
    INSERT INTO events SELECT unnest(?::VARCHAR[]), unnest(?::BIGINT[]), unnest(?::VARCHAR[]),
        make_timestamp(unnest(?::BIGINT[])), ?
"""
_KIND_CODE_CASES = " ".join(f"WHEN '{kind}' THEN {code}" for code, kind in enumerate(EVENT_KINDS))


class EventColumns(NamedTuple):
    """Events grouped by user. ``user_counts`` has each group's user id and length, in order."""

    user_counts: list[tuple[str, int]]
    timestamps: Int64Array
    article_keys: Int64Array
    kinds: Int64Array


class EventTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read_events_after(self, sequence_number: int) -> EventColumns | None:
        """Return the events written after ``sequence_number``, or ``None`` if there are none."""
        new_events = f"events WHERE serial > {sequence_number}"
        user_counts = self._database.fetch_rows(
            f"SELECT user_id, count(*) FROM {new_events} GROUP BY user_id ORDER BY user_id"
        )
        if not user_counts:
            return None
        result = self._database.fetch_columns(f"""
            SELECT epoch_us(happened) AS happened, article, CASE kind {_KIND_CODE_CASES} END AS kind
            FROM {new_events} ORDER BY user_id
        """)
        return EventColumns(user_counts, result["happened"], result["article"], result["kind"])

    def insert_events(self, events: Sequence[Event], article_keys: Sequence[int]) -> None:
        """``article_keys`` has the key of each event's article."""
        columns = [
            [event.user_id for event in events],
            article_keys,
            [event.kind for event in events],
            [to_timestamp(event.at) for event in events],
        ]
        sequence_number = self._database.allocate_sequence_number()
        if len(events) == 1:  # the common case, and faster to plan
            values = [column[0] for column in columns]
            self._database.execute_write(_INSERT_EVENT, [*values, sequence_number])
        else:
            self._database.execute_write(_INSERT_EVENTS, [*columns, sequence_number])

    def delete_events(
        self, user_id: str, article_key: int, kind: EventKind | None, timestamp: int | None
    ) -> None:
        """A ``kind`` or ``timestamp`` of ``None`` matches any."""
        with self._database.transaction(ChangeKind.DELETION):
            self._database.execute_write(
                "DELETE FROM events WHERE user_id = ? AND article = ? AND kind = coalesce(?, kind) "
                "AND happened = coalesce(make_timestamp(?::BIGINT), happened)",
                [user_id, article_key, kind, timestamp],
            )
