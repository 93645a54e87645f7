"""Translation of DuckDB's and the operating system's errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from abovefold.errors import StoreError, summarize_error


@contextmanager
def translate_errors(store_name: object) -> Iterator[None]:
    """Re-raise database and I/O errors as ``StoreError``."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else summarize_error(error)
        raise StoreError(f"cannot use the store {store_name}: {reason}") from error
    except UnicodeError as error:
        raise StoreError(f"cannot use the store {store_name}: it is corrupt") from error


def is_lock_conflict(error: duckdb.Error) -> bool:
    """Return whether another connection holds DuckDB's own lock on the file."""
    return isinstance(error, duckdb.ResourceInUseException) or any(
        message in str(error) for message in ("Could not set lock", "already open in")
    )
