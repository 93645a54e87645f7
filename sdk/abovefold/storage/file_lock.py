"""A fair inter-process lock and a change token, in two small files beside the store.

DuckDB's own lock is not enough: it has no queue, and it stays with a file that is replaced.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from io import FileIO
from pathlib import Path

_TOKEN_BYTES = 8
_MIN_RETRY_SECONDS = 0.002
_MAX_QUEUE_SECONDS = 1.0  # in case the process at the head of the queue is suspended


class FairFileLock:
    """A process locks the queue file before the lock file, so it cannot overtake a waiter.

    The operating system releases both when the process dies.
    """

    def __init__(self, store_path: Path) -> None:
        self._lock_path = Path(f"{store_path}.lock")
        self._queue_path = Path(f"{store_path}.queue")
        self._created_files = not self._lock_path.exists()
        self._was_acquired = False
        self._lock_file = FileIO(self._lock_path, "r+", opener=_open_private_file)
        self._queue_file = FileIO(self._queue_path, "r+", opener=_open_private_file)
        # A separate handle, or a late probe would release this process's own queue lock.
        self._probe_file = FileIO(self._queue_path, "r+")
        self._seek_lock = threading.Lock()  # any thread may read the change token

    def acquire(self, attempts: Iterator[float]) -> None:
        """Try once for each of ``attempts``, an iterator from ``retry_until_timeout``."""
        is_first_in_queue = False
        try:
            for elapsed_seconds in attempts:
                is_first_in_queue = is_first_in_queue or _set_lock(self._queue_file, locked=True)
                may_try = is_first_in_queue or elapsed_seconds > _MAX_QUEUE_SECONDS
                with self._seek_lock:
                    if may_try and _set_lock(self._lock_file, locked=True):
                        self._was_acquired = True
                        return
        finally:
            _set_lock(self._queue_file, locked=False)

    def release(self) -> None:
        with self._seek_lock:
            _set_lock(self._lock_file, locked=False)

    def has_waiters(self) -> bool:
        is_queue_empty = _set_lock(self._probe_file, locked=True)
        _set_lock(self._probe_file, locked=False)
        return not is_queue_empty

    def read_change_token(self) -> bytes:
        """Return a value that each holder changes before its first write. It needs no lock."""
        with self._seek_lock:
            self._lock_file.seek(0)
            return self._lock_file.read(_TOKEN_BYTES)

    def renew_change_token(self) -> bytes:
        token = os.urandom(_TOKEN_BYTES)
        with self._seek_lock:
            self._lock_file.seek(0)
            self._lock_file.write(token)
        return token

    def close(self, *, delete_new_files: bool = False) -> None:
        """``delete_new_files`` removes the two files if this object created and locked them."""
        with self._seek_lock:
            for file in (self._lock_file, self._queue_file, self._probe_file):
                file.close()
        if delete_new_files and self._was_acquired and self._created_files:
            self._lock_path.unlink(missing_ok=True)
            self._queue_path.unlink(missing_ok=True)


def retry_until_timeout(timeout: float) -> Iterator[float]:
    """Yield the elapsed seconds before each attempt, and raise ``TimeoutError`` at ``timeout``."""
    start = time.monotonic()
    yield 0
    while (elapsed_seconds := time.monotonic() - start) < timeout:
        time.sleep(_MIN_RETRY_SECONDS + elapsed_seconds / 100)
        yield elapsed_seconds
    raise TimeoutError(None, f"it was still in use elsewhere after {timeout:g} seconds")


def _open_private_file(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def _set_lock(file: FileIO, *, locked: bool) -> bool:
    """Lock or unlock ``file`` without blocking. Return false if another handle holds it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(_TOKEN_BYTES)  # past the token, since others cannot read a locked byte
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK if locked else msvcrt.LK_UNLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN)
    except BlockingIOError, PermissionError:
        return False
    return True
