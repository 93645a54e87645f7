"""The in-memory copy of a store, and its synchronization with other processes' writes."""

import threading
from collections.abc import Iterator

from abovefold.data.catalog import Catalog
from abovefold.data.embedding_index import EmbeddingIndex
from abovefold.data.events import EventArray, EventIndex, make_events
from abovefold.data.preferences import DeclaredInterests, Preferences
from abovefold.data.snapshot import Snapshot
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.services.reindexing import check_store_model
from abovefold.storage.event_table import EventColumns
from abovefold.storage.store import Store

# An update is buffered in memory. After a larger one, the next search reloads the index instead.
_MAX_INDEX_UPDATE_ROWS = 16_384


class StoreCache:
    """Private to ``Repository``. Methods that read the store require the store's lock.

    Attributes:
        lock: Held to read or modify the cached data, and never during I/O.
        snapshot: The cached data.
        embedding_index: ``None`` until a search needs it.
    """

    snapshot: Snapshot

    def __init__(self, store: Store, embedder: ArticleEmbedder) -> None:
        # Reentrant, since an interrupted ``with`` block may leave it held until it is collected.
        self.lock = threading.RLock()
        self.embedding_index: EmbeddingIndex | None = None
        self._store = store
        self._embedder = embedder
        self._manifest = embedder.artifact.manifest
        self._store_id: str | None = None  # None while the cache is invalid

    @property
    def is_valid(self) -> bool:
        return self._store_id is not None

    def invalidate(self) -> None:
        """Make the next ``refresh`` reload everything."""
        self._store_id = None

    def refresh(self) -> None:
        """Load other processes' insertions. After a deletion, reload everything."""
        store = self._store
        if self.is_valid and store.connection_manager.is_synchronized:
            return
        loaded = store.sequence_number
        metadata = store.read_metadata()
        check_store_model(store, metadata, self._embedder.artifact)
        is_same_store = self._store_id == metadata.store_id
        self.invalidate()  # until the refresh completes
        if not (is_same_store and metadata.last_deletion <= loaded <= metadata.sequence_number):
            self._reload_snapshot()
        elif loaded < metadata.sequence_number:
            self.load_changes(loaded, reload_preferences=loaded < metadata.last_preference_change)
        store.mark_synchronized(metadata)
        self._store_id = metadata.store_id

    def load_changes(self, sequence_number: int, *, reload_preferences: bool) -> None:
        """Load the articles and events written after ``sequence_number``.

        The caller must invalidate the cache if this raises.
        """
        catalog = self.snapshot.catalog
        columns, vectors = self._store.articles.read_articles_after(
            sequence_number, self._manifest.vector_dim, self._manifest.item_feature_count
        )
        events = self._store.events.read_events_after(sequence_number)
        index = self.embedding_index if len(columns.keys) <= _MAX_INDEX_UPDATE_ROWS else None
        embedding_batches = []
        if index:
            embedding_batches = list(self._store.articles.read_embeddings_after(sequence_number))
        preferences = self._read_preferences() if reload_preferences else self.snapshot.preferences
        with self.lock:
            if len(columns.keys):
                catalog.upsert_articles(columns, vectors)
            self.snapshot.events.add_events(_group_events_by_user(events, catalog))
            if index:
                for keys, embeddings in embedding_batches:
                    index.set_embeddings(catalog.get_rows_by_key(keys), embeddings)
            self.embedding_index = index
            self.snapshot = Snapshot(catalog, self.snapshot.events, preferences)

    def load_embedding_index(self) -> None:
        if self.embedding_index:
            return
        catalog = self.snapshot.catalog
        index = EmbeddingIndex(len(catalog), self._manifest.embedding_dim)
        for keys, embeddings in self._store.articles.read_embeddings_after(0):
            index.set_embeddings(catalog.get_rows_by_key(keys), embeddings)
        self.embedding_index = index

    def _reload_snapshot(self) -> None:
        catalog = self._read_catalog()
        events = EventIndex()
        events.add_events(_group_events_by_user(self._store.events.read_events_after(0), catalog))
        snapshot = Snapshot(catalog, events, self._read_preferences())
        with self.lock:
            self.snapshot = snapshot
            self.embedding_index = None

    def _read_catalog(self) -> Catalog:
        vector_dim = self._manifest.vector_dim
        item_feature_count = self._manifest.item_feature_count
        catalog = Catalog(vector_dim, item_feature_count)
        columns, vectors = self._store.articles.read_articles_after(
            0, vector_dim, item_feature_count
        )
        catalog.upsert_articles(columns, vectors)
        return catalog

    def _read_preferences(self) -> Preferences:
        preferences = Preferences()
        for user_id, mute in self._store.mutes.read_mutes():
            preferences.upsert_mute(user_id, mute)
        for user_id, texts, embeddings in self._store.interests.read_interests():
            vectors = self._embedder.project_interests(embeddings)
            preferences.set_interests(user_id, DeclaredInterests(texts, vectors))
        return preferences


def _group_events_by_user(
    columns: EventColumns | None, catalog: Catalog
) -> Iterator[tuple[str, EventArray]]:
    if columns is None:
        return
    events = make_events(
        timestamp=columns.timestamps,
        article_row=catalog.get_rows_by_key(columns.article_keys),
        kind=columns.kinds,
    )
    start = 0
    for user_id, count in columns.user_counts:
        yield user_id, events[start : start + count]
        start += count
