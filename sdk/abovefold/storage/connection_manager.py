"""Exclusive access to a store's connection: the interface, and the in-memory implementation."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from abovefold.storage import schema
from abovefold.utils.database import Connection


class ConnectionManager(Protocol):
    """Serializes access to one store, and detects other processes' writes.

    Attributes:
        name: The store's path, for messages.
        is_synchronized: Whether the lock has been held ever since ``mark_synchronized``.
        needs_compaction: Set it to have the file compacted when it is idle or closed.
    """

    name: str
    is_synchronized: bool
    needs_compaction: bool

    def acquire_connection(self) -> AbstractContextManager[Connection]:
        """Wait for other threads and processes, and yield the connection. It is reentrant."""

    def has_external_changes(self) -> bool:
        """Return whether another process may have written since ``mark_synchronized``.

        It needs no connection, and costs at most one small read.
        """

    def mark_synchronized(self) -> None:
        """Record that the caller, who holds the connection, has seen every write."""

    def prepare_write(self) -> None:
        """Call this before each write, while holding the connection."""

    def get_size(self) -> int:
        """Return the store's size on disk, in bytes."""

    def close(self) -> None: ...


class MemoryConnectionManager:
    """The ``ConnectionManager`` for ``:memory:``, which no other process can reach."""

    def __init__(self, connection: Connection) -> None:
        self.name = ":memory:"
        self.is_synchronized = True
        self.needs_compaction = False
        self._connection = connection
        self._thread_lock = threading.RLock()
        schema.apply_migrations(connection, 0)

    @contextmanager
    def acquire_connection(self) -> Iterator[Connection]:
        with self._thread_lock:
            yield self._connection

    def has_external_changes(self) -> bool:
        return False

    def mark_synchronized(self) -> None:
        pass

    def prepare_write(self) -> None:
        pass

    def get_size(self) -> int:
        return 0

    def close(self) -> None:
        with self._thread_lock:
            self._connection.close()
