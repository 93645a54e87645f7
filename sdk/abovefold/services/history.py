"""Listing a user's events."""

from abovefold.data.events import filter_by_kind
from abovefold.data.snapshot import Snapshot
from abovefold.types import EVENT_KINDS, EventKind, HistoryEntry
from abovefold.utils.timestamps import to_datetime


def list_history(
    snapshot: Snapshot, user_id: str, n: int | None = None, kind: EventKind | None = None
) -> list[HistoryEntry]:
    """Return the latest ``n`` events of ``kind``, newest first. ``None`` means no restriction."""
    catalog = snapshot.catalog
    events = filter_by_kind(snapshot.events.get_user_events(user_id), kind)
    # The cache keeps the skips of a deleted article until it is reloaded.
    events = events.compress(~catalog.is_deleted(events["article_row"]))
    events = events[::-1][:n]
    article_by_row = {row: catalog.get_article(row) for row in set(events["article_row"].tolist())}
    return [
        HistoryEntry(article_by_row[row], EVENT_KINDS[kind_code], to_datetime(timestamp))
        for timestamp, row, kind_code in events[["timestamp", "article_row", "kind"]].tolist()
    ]
