"""Creating, attaching and compacting the store's file. A crash never leaves a partial one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from abovefold.errors import StoreError
from abovefold.storage import schema
from abovefold.utils.atomic_write import fsync_path, replace_file
from abovefold.utils.database import Connection, quote_literal

# Pinned, so that a file stays readable by every DuckDB version that abovefold supports.
STORAGE_VERSION = "v2.0.0"
_ROW_GROUP_SIZE = 8192  # DuckDB rewrites and frees one row group at a time


class DatabaseFile:
    """The file and its write-ahead log. Methods that write require the ``FairFileLock``."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise StoreError(f"{path} is not a file, as a store must be")
        if "?" in str(path).removeprefix("\\\\?"):
            raise StoreError(f"{path} contains a ?, which DuckDB does not accept in a path")
        if not path.parent.is_dir():
            raise StoreError(f"cannot create {path}: there is no directory {path.parent}")
        self.path = path
        self._wal_path = Path(f"{path}.wal")
        self._temporary_directory = path.with_name(f".{path.name}.abovefold-draft")

    def get_size(self) -> int:
        return _get_file_size(self.path) + _get_file_size(self._wal_path)

    def attach(self, connection: Connection, *, create: bool) -> None:
        """Attach the file as ``store`` and migrate it. ``create`` allows a missing file."""
        if self._temporary_directory.exists():  # left by a crash; it may contain deleted data
            shutil.rmtree(self._temporary_directory)
        if not _get_file_size(self.path):
            if _get_file_size(self._wal_path):
                raise StoreError(
                    f"{self.path} is empty or missing, but its log {self._wal_path} is not"
                )
            if not create:
                raise StoreError(f"the store {self.path} has been moved or deleted")
            with self._replace_atomically(connection):
                schema.apply_migrations(connection, 0)
        attach_database(connection, self.path, "store")
        version = schema.read_format_version(connection, str(self.path))
        if version < schema.FORMAT_VERSION:
            self.create_private_wal()
            schema.apply_migrations(connection, version)

    def compact(self, connection: Connection) -> None:
        """Replace the attached store with a copy of its live rows, and leave it detached."""
        if connection.execute("SELECT unscrubbed FROM abovefold").fetchall() == [(False,)]:
            detach_database(connection, "store")  # another process has compacted it
            return
        connection.execute("CHECKPOINT store")  # or its log would be replayed onto the copy
        with self._replace_atomically(connection):
            connection.execute("COPY FROM DATABASE store TO replacement")
            connection.execute("UPDATE abovefold SET unscrubbed = false")
            detach_database(connection, "store")
            self._wal_path.unlink(missing_ok=True)

    def create_private_wal(self) -> None:
        """Create the write-ahead log with mode 0600, before DuckDB creates it world-readable."""
        with suppress(FileExistsError):
            os.close(os.open(self._wal_path, os.O_CREAT | os.O_EXCL, 0o600))
            fsync_path(self.path.parent)

    @contextmanager
    def _replace_atomically(self, connection: Connection) -> Iterator[None]:
        """Attach an empty database as ``replacement``. It replaces the file after the block."""
        self._temporary_directory.mkdir(0o700)
        temporary_path = self._temporary_directory / "replacement"
        try:
            attach_database(connection, temporary_path, "replacement")
            yield
            connection.execute("CHECKPOINT replacement")
            detach_database(connection, "replacement")
            temporary_path.chmod(0o600)
            if _get_file_size(self.path):
                shutil.copymode(self.path, temporary_path)
                original = self.path.stat()
                with suppress(AttributeError, OSError):  # when root compacts, keep the owner
                    os.chown(temporary_path, original.st_uid, original.st_gid)
            replace_file(temporary_path, self.path)
        finally:
            shutil.rmtree(self._temporary_directory, ignore_errors=True)


def attach_database(connection: Connection, path: Path, name: str) -> None:
    """Attach ``path`` and make it the default database.

    Unlike connecting, attaching rejects a CSV file, and it takes a twentieth of the time.
    """
    connection.execute(
        f"ATTACH {quote_literal(path)} AS {name} "
        f"(TYPE duckdb, STORAGE_VERSION '{STORAGE_VERSION}', ROW_GROUP_SIZE {_ROW_GROUP_SIZE}); "
        f"USE {name}"
    )


def detach_database(connection: Connection, name: str) -> None:
    """Detach a database, which also checkpoints its write-ahead log."""
    connection.execute(f"USE memory; DETACH {name}")


def _get_file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
