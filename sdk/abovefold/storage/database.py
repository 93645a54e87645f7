"""SQL execution, transactions, and the sequence numbers by which processes find new writes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from typing import Any

import duckdb

from abovefold.storage.connection_manager import ConnectionManager
from abovefold.storage.errors import translate_errors
from abovefold.utils.database import Connection

type SqlRow = tuple[Any, ...]


class ChangeKind(Enum):
    """A change that new rows do not reveal. The value is the metadata column that records it."""

    DELETION = "last_removal"
    PREFERENCE = "last_preference"


class Database:
    """Runs statements on a managed connection. Every method but ``lock`` requires ``lock``.

    Attributes:
        connection_manager: Owns the connection and the locks.
        sequence_number: That of the latest write that this process has made or loaded.
    """

    _connection: Connection

    def __init__(self, connection_manager: ConnectionManager) -> None:
        self.connection_manager = connection_manager
        self.name = connection_manager.name
        self.sequence_number = 0
        self._last_allocated = 0
        self._transaction_changes: set[ChangeKind] | None = None  # None outside a transaction

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other threads and processes. It is reentrant."""
        with self.connection_manager.acquire_connection() as connection:
            self._connection = connection
            yield

    def fetch_rows(self, sql: str, parameters: object = None) -> list[SqlRow]:
        with translate_errors(self.name):
            return self._connection.execute(sql, parameters).fetchall()

    def fetch_batches(self, sql: str, batch_size: int) -> Iterator[list[SqlRow]]:
        with translate_errors(self.name):
            result = self._connection.execute(sql)
            while batch := result.fetchmany(batch_size):
                yield batch

    def fetch_columns(self, sql: str) -> dict[str, Any]:
        """Return a numpy array for each result column."""
        with translate_errors(self.name):
            return self._connection.execute(sql).fetchnumpy()

    def allocate_sequence_numbers(self, count: int) -> range:
        """Return numbers above any in the store. Article keys and group ids use them too."""
        first = max(self.sequence_number, self._last_allocated) + 1
        self._last_allocated = first + count - 1
        return range(first, first + count)

    def allocate_sequence_number(self) -> int:
        return self.allocate_sequence_numbers(1).start

    def execute_write(self, sql: str, parameters: object = None) -> None:
        """Outside a transaction, ``sql`` must store the sequence number just allocated."""
        with translate_errors(self.name):
            self.connection_manager.prepare_write()
        self.fetch_rows(sql, parameters)  # DuckDB commits only once the result is consumed
        if self._transaction_changes is None:
            self.sequence_number = self._last_allocated

    @contextmanager
    def transaction(self, *changes: ChangeKind) -> Iterator[None]:
        """Commit the block atomically, recording ``changes``. Nested blocks commit together."""
        if self._transaction_changes is not None:
            self._transaction_changes.update(changes)
            yield
            return
        try:
            self._transaction_changes = set(changes)
            self.fetch_rows("BEGIN")
            yield
            columns = ["serial", *(change.value for change in self._transaction_changes)]
            assignments = ", ".join(f"{column} = $1" for column in columns)
            sequence_number = self.allocate_sequence_number()
            self.execute_write(f"UPDATE abovefold SET {assignments}", [sequence_number])
            self.execute_write("COMMIT")
            self.sequence_number = sequence_number
        except BaseException:
            with suppress(duckdb.Error):  # a failed commit has already rolled back
                self._connection.rollback()
            raise
        finally:
            self._transaction_changes = None
