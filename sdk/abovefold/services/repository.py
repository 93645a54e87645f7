"""The repository: the only code that writes to a store and to its cache."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress

import numpy as np

from abovefold.data.article_columns import ArticleColumns
from abovefold.data.embedding_index import EmbeddingIndex
from abovefold.data.events import EventArray, filter_by_kind, make_events
from abovefold.data.preferences import DeclaredInterests
from abovefold.data.quantization import ArticleEmbeddings
from abovefold.data.snapshot import Snapshot
from abovefold.deduplication.clustering import MAX_MATCHES_PER_KEY, assign_duplicate_groups
from abovefold.deduplication.signature import ArticleSignature
from abovefold.errors import AbovefoldError
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.services.store_cache import StoreCache
from abovefold.storage.store import Store
from abovefold.types import EVENT_KINDS, Article, Event, EventKind, Mute, StoreInfo
from abovefold.utils.arrays import HalfArray, IndexArray
from abovefold.utils.timestamps import to_timestamp

_MAX_DELETED_FRACTION = 1 / 4  # of the catalog's rows; above it, a reload reclaims them


class Repository:
    """A store with a write-through cache.

    A write holds the store's lock throughout, and the cache's lock only to apply its result. Reads
    therefore do not wait for the disk. Callers run the encoder before they take either lock.
    """

    def __init__(self, store: Store, embedder: ArticleEmbedder) -> None:
        self._store = store
        self._embedder = embedder
        self._cache = StoreCache(store, embedder)
        self._refresh_cache()

    def close(self) -> None:
        self._store.close()

    # Locking and reads

    @contextmanager
    def read_snapshot(self) -> Iterator[Snapshot]:
        """Yield the current contents. The block must not call the repository."""
        if not self._cache.is_valid or self._store.connection_manager.has_external_changes():
            self._refresh_cache()
        with self._cache.lock:
            yield self._cache.snapshot

    @contextmanager
    def read_search_snapshot(self) -> Iterator[tuple[Snapshot, EmbeddingIndex]]:
        """As ``read_snapshot``, with the embedding index, which is loaded on first use."""
        while True:
            with self.read_snapshot() as snapshot:
                if self._cache.embedding_index:
                    yield snapshot, self._cache.embedding_index
                    return
            with self.lock_for_writing():
                self._cache.load_embedding_index()

    @contextmanager
    def lock_for_writing(self) -> Iterator[Snapshot]:
        """Exclude all other writers, and yield the current contents. It is reentrant."""
        with self._store.lock():
            self._cache.refresh()
            try:
                yield self._cache.snapshot
            except AbovefoldError:
                raise
            except BaseException:
                # An interrupt may have come between the store's update and the cache's.
                self._cache.invalidate()
                raise

    def read_info(self) -> StoreInfo:
        return self._store.read_info()

    def read_reusable_embeddings(self, articles: Sequence[Article]) -> dict[str, HalfArray]:
        """Return, by id, the stored embeddings of those ``articles`` whose text is unchanged."""
        with self.lock_for_writing() as snapshot:
            article_ids = []
            for article in articles:
                row = snapshot.catalog.find_row(article.id)
                if row is not None and snapshot.catalog.get_article(row).text == article.text:
                    article_ids.append(article.id)
            fingerprint = self._embedder.artifact.encoder_fingerprint
            return self._store.articles.read_embeddings(article_ids, fingerprint)

    # Articles

    def upsert_articles(
        self, signatures: Sequence[ArticleSignature], embeddings: ArticleEmbeddings
    ) -> int:
        """Insert or replace articles with distinct ids. Return how many were already active."""
        with self.lock_for_writing() as snapshot:
            catalog = snapshot.catalog
            stored_rows = catalog.find_rows(signature.article.id for signature in signatures)
            updated_count = int(catalog.is_active[stored_rows].sum())
            columns = self._write_articles(signatures, embeddings, is_active=True)
            with self._cache.lock:
                rows = catalog.upsert_articles(columns, embeddings.vectors)
                if self._cache.embedding_index:
                    self._cache.embedding_index.set_embeddings(rows, embeddings.embeddings)
        return updated_count

    def soft_delete_articles(self, rows: IndexArray) -> int:
        """Deactivate ``rows`` from the caller's ``lock_for_writing``. Return how many changed."""
        with self.lock_for_writing() as snapshot:
            catalog = snapshot.catalog
            rows = rows[catalog.is_active[rows]]
            if len(rows):
                with self._store.transaction():
                    self._store.articles.soft_delete_articles(catalog.keys[rows].tolist())
                    deleted_ids = self._store.articles.delete_unreferenced_articles()
                with self._cache.lock:
                    catalog.is_active[rows] = False
                    self._evict_articles(deleted_ids)
        return len(rows)

    # Events

    def insert_events(self, events: Iterable[Event]) -> int:
        """Insert the events that are not stored yet, and return their count."""
        with self.lock_for_writing() as snapshot:
            new_events, records_by_user = _select_new_events(snapshot, events)
            if new_events:
                rows = np.concatenate(
                    [records["article_row"] for records in records_by_user.values()]
                )
                self._store.events.insert_events(new_events, snapshot.catalog.keys[rows].tolist())
                with self._cache.lock:
                    snapshot.events.add_events(records_by_user.items())
        return len(new_events)

    def delete_events(
        self, user_id: str, article_id: str, kind: EventKind | None, timestamp: int | None
    ) -> int:
        """Delete matching events and return their count. ``None`` matches any kind or time."""
        with self.lock_for_writing() as snapshot:
            row = snapshot.catalog.get_row(article_id)
            events = filter_by_kind(snapshot.events.get_user_events(user_id), kind)
            events = events.compress(events["article_row"] == row)
            if timestamp is not None:
                events = events.compress(events["timestamp"] == timestamp)
            if len(events):
                article_key = int(snapshot.catalog.keys[row])
                with self._store.transaction():
                    self._store.events.delete_events(user_id, article_key, kind, timestamp)
                    deleted_ids = self._delete_orphaned_articles(events)
                with self._cache.lock:
                    snapshot.events.remove_events(user_id, events)
                    self._evict_articles(deleted_ids)
        return len(events)

    # Preferences

    def upsert_mutes(self, user_id: str, mutes: Sequence[Mute]) -> None:
        with self.lock_for_writing() as snapshot:
            self._store.mutes.upsert_mutes(user_id, mutes)
            with self._cache.lock:
                for mute in mutes:
                    snapshot.preferences.upsert_mute(user_id, mute)

    def delete_mutes(self, user_id: str, mutes: Sequence[Mute]) -> int:
        """Delete the stored mutes with the same keys as ``mutes``, and return their count."""
        with self.lock_for_writing() as snapshot:
            keys = {mute.key for mute in mutes} & snapshot.preferences.get_mute_keys(user_id)
            if keys:
                self._store.mutes.delete_mutes(user_id, keys)
                with self._cache.lock:
                    snapshot.preferences.delete_mutes(user_id, keys)
        return len(keys)

    def replace_interests(self, user_id: str, texts: list[str], embeddings: HalfArray) -> None:
        interests = DeclaredInterests(texts, self._embedder.project_interests(embeddings))
        fingerprint = self._embedder.artifact.encoder_fingerprint
        with self.lock_for_writing() as snapshot:
            self._store.interests.replace_interests(user_id, texts, embeddings, fingerprint)
            with self._cache.lock:
                snapshot.preferences.set_interests(user_id, interests)

    # Users

    def delete_user(self, user_id: str) -> None:
        """Delete a user's events and preferences, and have the file compacted."""
        with self.lock_for_writing() as snapshot:
            events = snapshot.events.get_user_events(user_id).copy()
            with self._store.transaction():
                self._store.delete_user(user_id)
                deleted_ids = self._delete_orphaned_articles(events)
                # Even with no events, since the file may still contain undone ones.
                self._store.request_compaction()
            with self._cache.lock:
                snapshot.events.remove_events(user_id, events)
                snapshot.preferences.delete_user(user_id)
                self._evict_articles(deleted_ids)

    def merge_user(
        self,
        user_id: str,
        *,
        new_articles: Sequence[ArticleSignature],
        article_embeddings: ArticleEmbeddings,
        events: Sequence[Event],
        mutes: Sequence[Mute],
        interests: list[str],
        interest_embeddings: HalfArray,
    ) -> int:
        """Write a user's data in one transaction, and return the number of new events.

        ``new_articles`` must be exactly the articles of ``events`` that the store lacks. They are
        inserted as inactive.
        """
        store = self._store
        with self.lock_for_writing() as snapshot:
            catalog = snapshot.catalog
            new_ids = [signature.article.id for signature in new_articles]
            stored_ids = {event.article_id for event in events}.difference(new_ids)
            key_by_id = {id_: int(catalog.keys[catalog.get_row(id_)]) for id_ in stored_ids}
            new_events, _ = _select_new_events(
                snapshot, (event for event in events if event.article_id in stored_ids)
            )
            new_events += dict.fromkeys(e for e in events if e.article_id not in stored_ids)
            fingerprint = self._embedder.artifact.encoder_fingerprint
            previous_sequence_number = store.sequence_number
            with store.transaction():
                if new_articles:
                    columns = self._write_articles(
                        new_articles, article_embeddings, is_active=False
                    )
                    key_by_id.update(zip(new_ids, columns.keys.tolist(), strict=True))
                article_keys = [key_by_id[event.article_id] for event in new_events]
                store.events.insert_events(new_events, article_keys)
                store.mutes.upsert_mutes(user_id, mutes)
                store.interests.replace_interests(
                    user_id, interests, interest_embeddings, fingerprint
                )
            try:
                self._cache.load_changes(previous_sequence_number, reload_preferences=True)
            except AbovefoldError:
                self._cache.invalidate()
                raise
        return len(new_events)

    def _refresh_cache(self) -> None:
        with self._store.lock():
            self._cache.refresh()

    def _write_articles(
        self,
        signatures: Sequence[ArticleSignature],
        embeddings: ArticleEmbeddings,
        *,
        is_active: bool,
    ) -> ArticleColumns:
        """Assign keys and duplicate groups, and write to the store but not to the cache."""
        store = self._store
        catalog = self._cache.snapshot.catalog
        blocking_keys = [signature.blocking_keys for signature in signatures]
        distinct_keys = {key for article_keys in blocking_keys for key in article_keys}
        matches = store.articles.find_blocking_key_matches(distinct_keys, MAX_MATCHES_PER_KEY)
        unused_numbers = store.allocate_sequence_numbers(len(signatures))
        group_ids = assign_duplicate_groups(signatures, catalog, matches, iter(unused_numbers))

        keys = list(unused_numbers)
        added = [signature.added for signature in signatures]
        for index, signature in enumerate(signatures):
            row = catalog.find_row(signature.article.id)
            if row is not None:  # an update keeps its key and its insertion time
                keys[index] = int(catalog.keys[row])
                added[index] = int(catalog.added[row])
        articles = [signature.article for signature in signatures]
        columns = ArticleColumns.from_articles(
            articles, keys=keys, group_ids=group_ids, added=added, is_active=is_active
        )
        store.articles.upsert_articles(columns, blocking_keys, embeddings)
        return columns

    def _delete_orphaned_articles(self, deleted_events: EventArray) -> list[str]:
        """Delete the inactive articles that only ``deleted_events`` kept. Return their ids."""
        if self._cache.snapshot.catalog.is_active[deleted_events["article_row"]].all():
            return []
        return self._store.articles.delete_unreferenced_articles()

    def _evict_articles(self, article_ids: list[str]) -> None:
        if article_ids:
            catalog = self._cache.snapshot.catalog
            catalog.delete_articles(article_ids)
            if catalog.deleted_count > _MAX_DELETED_FRACTION * len(catalog):
                self._cache.invalidate()


def _select_new_events(
    snapshot: Snapshot, events: Iterable[Event]
) -> tuple[list[Event], dict[str, EventArray]]:
    """Return the distinct events that are not stored, as objects and as records in that order."""
    events_by_user: dict[str, list[Event]] = defaultdict(list)
    for event in dict.fromkeys(events):
        events_by_user[event.user_id].append(event)
    new_events: list[Event] = []
    records_by_user = {}
    for user_id, user_events in events_by_user.items():
        records = make_events(
            timestamp=[to_timestamp(event.at) for event in user_events],
            article_row=[snapshot.catalog.get_row(event.article_id) for event in user_events],
            kind=[EVENT_KINDS.index(event.kind) for event in user_events],
        )
        is_new = snapshot.events.find_new_events(user_id, records)
        new_events += compress(user_events, is_new.tolist())
        records_by_user[user_id] = records.compress(is_new)
    return new_events, records_by_user
