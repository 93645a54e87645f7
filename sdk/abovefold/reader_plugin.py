"""A plug-in that ranks the entries of the ``reader`` library. It needs the ``reader`` extra."""

import threading
from collections.abc import Iterator, Set
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from reader import Entry, Reader

from abovefold.errors import InputError
from abovefold.files.feed_entries import build_article, compute_entry_id
from abovefold.files.html_text import extract_text
from abovefold.recommender import Recommender
from abovefold.types import Article, Event, EventKind, ProgressCallback, Recommendation
from abovefold.utils.validation import validate_list

type _FlagKey = tuple[str, EventKind]  # an article id, and the event that a flag maps to


@dataclass(frozen=True)
class RankedEntry:
    """A ``reader`` entry and its recommendation."""

    entry: Entry
    recommendation: Recommendation


class ReaderPlugin:
    """Pass it to ``make_reader(plugins=[...])``, or call it with a ``Reader``.

    Args:
        recommender: The recommender to synchronize. Its other articles are not affected.
        user_id: The user whose events the entries' flags become.
        progress: Called with ``(done, total)`` as new entries are embedded.
    """

    def __init__(
        self,
        recommender: Recommender,
        user_id: str = "me",
        *,
        progress: ProgressCallback | None = None,
    ) -> None:
        self.recommender = recommender
        self.user_id = user_id
        self._progress = progress
        self._id_prefix = f"reader:{compute_entry_id(user_id)[:8]}:"  # stored in ids and a tag
        self._reader: Reader | None = None
        self._sync_lock = threading.Lock()
        # These three describe the entries at the last sync, by article id.
        self._entry_versions: dict[str, object] = {}
        self._resource_ids: dict[str, tuple[str, str]] = {}
        self._flagged_ids: list[str] = []

    def __call__(self, reader: Reader) -> None:
        self._reader = reader
        reader.after_feeds_update_hooks.append(lambda _: self.sync())

    def article_id(self, entry: Entry) -> str:
        """Return the id of ``entry`` in the store."""
        return self._id_prefix + compute_entry_id(*entry.resource_id)

    def sync(self) -> None:
        """Update the store from the entries and their flags. Changing a flag triggers no hook.

        Raises:
            InputError: The plug-in is not attached to a reader.
        """
        with self._sync_lock:
            all_ids = self.recommender.article_ids()
            stored_ids = {id_ for id_ in all_ids if id_.startswith(self._id_prefix)}
            resource_ids = {}
            entry_versions: dict[str, object] = {}
            changed_articles = []
            flags: dict[_FlagKey, datetime | None] = {}
            for entry in self._get_reader().get_entries():
                article_id = self.article_id(entry)
                version = entry.last_updated, entry.feed_resolved_title
                resource_ids[article_id] = entry.resource_id
                entry_versions[article_id] = version
                if article_id not in stored_ids or version != self._entry_versions.get(article_id):
                    changed_articles.append(_convert_entry(article_id, entry))
                for kind, modified in _get_flags(entry):
                    flags[article_id, kind] = modified
            self.recommender.add_articles(changed_articles, progress=self._progress)
            self._sync_flags(flags, resource_ids.keys(), stored_ids)
            self.recommender.remove_articles(stored_ids - resource_ids.keys())
            self._resource_ids = resource_ids
            self._entry_versions = entry_versions
            self._flagged_ids = [article_id for article_id, _ in flags]

    def top_k(self, n: int = 10, *, sync: bool = True, **options: Any) -> list[RankedEntry]:
        """Recommend unread entries.

        Args:
            n: The maximum number of results.
            sync: Whether to call ``sync`` first. The first call always does.
            **options: The keyword arguments of ``Recommender.top_k``.

        Returns:
            The entries with their recommendations, best first.

        Raises:
            InputError: An argument is invalid, or the plug-in is not attached to a reader.
        """
        if sync or not self._resource_ids:
            self.sync()
        with self._sync_lock:
            resource_ids = self._resource_ids
            flagged_ids = self._flagged_ids
        included_ids: Set[str] = resource_ids.keys()
        requested_ids = options.pop("ids", None)
        if requested_ids is not None:
            included_ids = resource_ids.keys() & validate_list(requested_ids, str, "ids")
        excluded_ids = validate_list(options.pop("exclude", None) or [], str, "exclude")
        recommendations = self.recommender.top_k(
            self.user_id, n, ids=included_ids, exclude=[*flagged_ids, *excluded_ids], **options
        )
        ranked_entries = []
        for recommendation in recommendations:
            entry = self._get_reader().get_entry(resource_ids[recommendation.article.id], None)
            if entry:
                ranked_entries.append(RankedEntry(entry, recommendation))
        return ranked_entries

    def _sync_flags(
        self, flags: dict[_FlagKey, datetime | None], entry_ids: Set[str], stored_ids: Set[str]
    ) -> None:
        """Record each change of a flag once, so that an undone or forgotten event stays deleted."""
        reader = self._get_reader()
        tag_name = reader.make_plugin_reserved_name("abovefold", self._id_prefix)
        tag_value: Any = reader.get_tag((), tag_name, [])
        recorded: dict[_FlagKey, datetime] = {
            (article_id, kind): datetime.fromisoformat(time)
            for article_id, kind, time in tag_value
            if article_id in stored_ids
        }
        current = {}
        for key, modified in flags.items():
            # A flag with no time was set by a program, and is not feedback from the user.
            if time := modified or recorded.get(key):
                current[key] = time

        new_events = [
            Event(self.user_id, article_id, kind, time)
            for (article_id, kind), time in current.items()
            if recorded.get((article_id, kind)) != time
        ]
        if new_events:
            self.recommender.record_many(new_events)
        for (article_id, kind), time in recorded.items():
            if article_id in entry_ids and current.get((article_id, kind)) != time:
                self.recommender.undo(self.user_id, article_id, kind, at=time)
        if current != recorded:
            tag_value = [[id_, kind, time.isoformat()] for (id_, kind), time in current.items()]
            reader.set_tag((), tag_name, tag_value)

    def _get_reader(self) -> Reader:
        if not self._reader:
            raise InputError("this plug-in has no reader: pass it to make_reader(plugins=[...])")
        return self._reader


def _convert_entry(article_id: str, entry: Entry) -> Article:
    def extract_texts() -> Iterator[str]:
        yield extract_text(entry.summary)
        for content in entry.content:
            yield extract_text(content.value, is_plain_text=content.type == "text/plain")

    return build_article(
        article_id,
        title=entry.title,
        texts=extract_texts(),
        link=entry.link,
        site_url=entry.feed.link or entry.feed_url,
        source=entry.feed.resolved_title,
        published=entry.published or entry.updated,
    )


def _get_flags(entry: Entry) -> Iterator[tuple[EventKind, datetime | None]]:
    """Yield the event kind and the modification time of each flag that is set."""
    if entry.read and entry.important is not False:
        yield "click", entry.read_modified
    if entry.important is not None:
        yield "like" if entry.important else "dislike", entry.important_modified
