"""Opens a store's file on demand, and releases it when it is idle or another process is waiting."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from abovefold.errors import StoreError
from abovefold.storage.database_file import DatabaseFile, detach_database
from abovefold.storage.errors import is_lock_conflict, translate_errors
from abovefold.storage.file_lock import FairFileLock, retry_until_timeout
from abovefold.utils.database import Connection, connect_in_memory

IDLE_SECONDS = 1.0
MONITOR_THREAD_NAME = "abovefold-store"
_POLL_SECONDS = 0.02  # between checks for waiters, so also the minimum time that the lock is held

logger = logging.getLogger(__name__)


class FileConnectionManager:
    """The ``ConnectionManager`` for a file that other processes may share.

    Args:
        path: The store's file.
        threads: DuckDB's thread count.
        timeout: The seconds to wait for other processes.
        connection: An in-memory connection to attach the file to, if one is already open.
    """

    def __init__(
        self, path: Path, threads: int, timeout: float, connection: Connection | None
    ) -> None:
        self.name = str(path)
        self.needs_compaction = False
        self._file = DatabaseFile(path)
        self._threads = threads
        self._timeout = timeout
        self._connection = connection
        self._file_lock = FairFileLock(path)
        self._thread_lock = threading.RLock()
        self._release_event: threading.Event | None = None  # not None while the file is attached
        self._nesting_depth = 0
        self._last_used = 0.0
        self._was_attached = False
        self._is_closed = False
        self._synchronized_token: bytes | None = None
        # These three are reset whenever the file lock is released.
        self.is_synchronized = False
        self._has_renewed_token = False
        self._should_release = False

    @contextmanager
    def acquire_connection(self) -> Iterator[Connection]:
        with self._thread_lock:
            if self._is_closed:
                raise StoreError("this Recommender is closed")
            if not self._release_event:
                self._acquire_file()
            assert self._connection
            has_failed = False
            self._nesting_depth += 1
            try:
                yield self._connection
            except StoreError:
                has_failed = True
                raise
            finally:
                self._nesting_depth -= 1
                self._last_used = time.monotonic()
                if not self._nesting_depth and has_failed:
                    self._synchronized_token = None
                    self._reset_connection()
                    self._schedule_compaction_retry()
                elif not self._nesting_depth and self._should_release:
                    self._release_file_logging_errors(allow_compaction=False)

    def has_external_changes(self) -> bool:
        if self.is_synchronized:
            return False
        try:
            return self._file_lock.read_change_token() != self._synchronized_token
        except ValueError:  # another thread has closed the lock file
            return True

    def mark_synchronized(self) -> None:
        self._synchronized_token = self._file_lock.read_change_token()
        self.is_synchronized = True

    def prepare_write(self) -> None:
        if not self._has_renewed_token:
            self._synchronized_token = self._file_lock.renew_change_token()
            self._has_renewed_token = True
        self._file.create_private_wal()

    def get_size(self) -> int:
        return self._file.get_size()

    def close(self) -> None:
        with self._thread_lock:
            if self._is_closed:
                return
            try:
                if self.needs_compaction:
                    with self.acquire_connection():
                        self._release_file(allow_compaction=True)
                self._release_file_logging_errors(allow_compaction=False)
            finally:
                self._is_closed = True
                self._reset_connection()
                self._file_lock.close(delete_new_files=not self._was_attached)

    def _acquire_file(self) -> None:
        attempts = retry_until_timeout(self._timeout)
        try:
            with translate_errors(self.name):
                self._connection = self._connection or connect_in_memory(self._threads)
                self._file_lock.acquire(attempts)
                while not self._try_attach(self._connection):
                    next(attempts)
        except BaseException:
            self._reset_connection()
            raise
        self._release_event = threading.Event()
        self._was_attached = True
        # Not a daemon, so that a program that never calls close() still checkpoints and compacts.
        monitor = threading.Thread(
            target=self._monitor_usage,
            args=[self._release_event],
            name=MONITOR_THREAD_NAME,
            daemon=False,
        )
        try:
            monitor.start()
        except RuntimeError:  # the interpreter is shutting down
            self._should_release = True

    def _try_attach(self, connection: Connection) -> bool:
        """Return false if a program that ignores the file lock, such as DuckDB's CLI, has it."""
        try:
            self._file.attach(connection, create=not self._was_attached)
        except duckdb.Error as error:
            if not is_lock_conflict(error):
                raise
            return False
        return True

    def _monitor_usage(self, release_event: threading.Event) -> None:
        """Runs only while the file is attached, so an idle recommender uses no CPU."""
        while not release_event.wait(_POLL_SECONDS):
            with suppress(ValueError):  # another thread has closed the lock file
                has_waiters = self._file_lock.has_waiters()
                self._should_release = has_waiters
                if not self._thread_lock.acquire(blocking=False):
                    continue
                try:
                    is_expired = time.monotonic() - self._last_used > IDLE_SECONDS
                    is_idle = is_expired or not threading.main_thread().is_alive()
                    if (has_waiters or is_idle) and not release_event.is_set():
                        self._release_file_logging_errors(allow_compaction=is_idle)
                finally:
                    self._thread_lock.release()

    def _release_file_logging_errors(self, *, allow_compaction: bool) -> None:
        try:
            self._release_file(allow_compaction=allow_compaction)
        except StoreError as error:  # every write is still in the write-ahead log
            logger.warning("%s", error)
        if not allow_compaction:
            self._schedule_compaction_retry()

    def _schedule_compaction_retry(self) -> None:
        """The lock's next holder usually compacts the file, but it may fail or be killed."""

        def reacquire_file() -> None:
            if self.needs_compaction:
                with suppress(StoreError), self.acquire_connection():
                    pass  # the monitor thread compacts it once it is idle

        if self.needs_compaction:
            with suppress(RuntimeError):  # the interpreter is shutting down
                threading.Timer(IDLE_SECONDS, reacquire_file).start()

    def _release_file(self, *, allow_compaction: bool) -> None:
        if not (self._release_event and self._connection):
            return
        try:
            with translate_errors(self.name):
                if allow_compaction and self.needs_compaction:
                    self._file.compact(self._connection)
                    self.needs_compaction = False
                else:
                    detach_database(self._connection, "store")
        except BaseException:
            self._reset_connection()
            raise
        self._release_lock()

    def _reset_connection(self) -> None:
        """After a failure, DuckDB may reject every statement until it is restarted."""
        connection = self._connection
        self._connection = None
        if connection:
            with suppress(duckdb.Error):
                connection.close()
        self._release_lock()

    def _release_lock(self) -> None:
        if self._release_event:
            self._release_event.set()
        self._release_event = None
        self.is_synchronized = False
        self._has_renewed_token = False
        self._should_release = False
        self._file_lock.release()
