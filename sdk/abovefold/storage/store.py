"""A store: a database, its tables and its metadata."""

import os
from pathlib import Path
from typing import NamedTuple

from abovefold.storage.article_table import ArticleTable
from abovefold.storage.connection_manager import ConnectionManager, MemoryConnectionManager
from abovefold.storage.database import ChangeKind, Database
from abovefold.storage.database_file import attach_database
from abovefold.storage.errors import translate_errors
from abovefold.storage.event_table import EventTable
from abovefold.storage.file_connection_manager import FileConnectionManager
from abovefold.storage.preference_tables import InterestTable, MuteTable
from abovefold.storage.schema import FORMAT_VERSION
from abovefold.types import StoreInfo
from abovefold.utils.database import Connection, connect_in_memory
from abovefold.utils.validation import validate_path

DEFAULT_TIMEOUT = 30.0  # seconds


class StoreMetadata(NamedTuple):
    """The row of the ``abovefold`` table.

    Attributes:
        store_id: A UUID assigned at creation.
        model_fingerprint: The model that last opened the store.
        is_reindexed: Whether that model has computed every stored vector.
        needs_compaction: Whether the file may contain a deleted user's data.
        sequence_number: That of the latest write.
        last_deletion: The sequence number of the latest ``ChangeKind.DELETION``.
        last_preference_change: The sequence number of the latest ``ChangeKind.PREFERENCE``.
    """

    store_id: str
    model_fingerprint: str
    is_reindexed: bool
    needs_compaction: bool
    sequence_number: int
    last_deletion: int
    last_preference_change: int


class Store(Database):
    """A store that other processes may share. Each write is atomic.

    Args:
        db: The path of a DuckDB file, or ``":memory:"``.
        threads: DuckDB's thread count.
        timeout: The seconds that ``lock`` waits for other processes.
        connection: An empty in-memory connection to use, if one is already open.
    """

    def __init__(
        self,
        db: str | os.PathLike[str],
        threads: int,
        timeout: float = DEFAULT_TIMEOUT,
        connection: Connection | None = None,
    ) -> None:
        manager: ConnectionManager
        with translate_errors(db):
            if str(db) == ":memory:":
                manager = MemoryConnectionManager(connection or connect_in_memory(threads))
            else:
                path = validate_path(db, "db").resolve()
                manager = FileConnectionManager(path, threads, timeout, connection)
        super().__init__(manager)
        self.articles = ArticleTable(self)
        self.events = EventTable(self)
        self.mutes = MuteTable(self)
        self.interests = InterestTable(self)

    def close(self) -> None:
        self.connection_manager.close()

    def read_metadata(self) -> StoreMetadata:
        # Events are inserted outside a transaction, so they do not update the metadata row.
        [row] = self.fetch_rows(f"""
            SELECT identity, model, settled, unscrubbed,
                greatest(
                    serial, (SELECT max(serial) FROM events WHERE serial >= {self.sequence_number})
                ),
                last_removal, last_preference
            FROM abovefold
        """)
        return StoreMetadata(*row)

    def read_info(self) -> StoreInfo:
        """Return the store's size and counts. It takes the lock itself."""
        with self.lock():
            [(article_count, user_count, event_count)] = self.fetch_rows("""
                SELECT (SELECT count(*) FROM articles WHERE listed),
                    (SELECT count(*) FROM (
                        SELECT user_id FROM events UNION SELECT user_id FROM mutes
                        UNION SELECT user_id FROM interests
                    )),
                    (SELECT count(*) FROM events)
            """)
            size = self.connection_manager.get_size()
        return StoreInfo(self.name, FORMAT_VERSION, size, article_count, user_count, event_count)

    def mark_synchronized(self, metadata: StoreMetadata) -> None:
        """Record that this process has seen every write up to ``metadata``."""
        self.sequence_number = metadata.sequence_number
        self.connection_manager.needs_compaction = metadata.needs_compaction
        self.connection_manager.mark_synchronized()

    def set_model(self, fingerprint: str, *, is_reindexed: bool) -> None:
        with self.transaction(ChangeKind.DELETION):
            sql = "UPDATE abovefold SET model = ?, settled = ?"
            self.execute_write(sql, [fingerprint, is_reindexed])

    def delete_user(self, user_id: str) -> None:
        """Delete the user's rows from every table."""
        with self.transaction(ChangeKind.DELETION):
            for table in ("events", "mutes", "interests"):
                self.execute_write(f"DELETE FROM {table} WHERE user_id = ?", [user_id])

    def request_compaction(self) -> None:
        """Have the file compacted when it is next idle or closed, by whichever process has it."""
        with self.transaction():
            self.execute_write("UPDATE abovefold SET unscrubbed = true")
        self.connection_manager.needs_compaction = True

    def copy_to(self, path: Path) -> None:
        with translate_errors(self.name):
            attach_database(self._connection, path, "copied")
            self._connection.execute("COPY FROM DATABASE store TO copied; USE store; DETACH copied")
