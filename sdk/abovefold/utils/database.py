"""Offline DuckDB connections, and SQL quoting."""

import duckdb

type Connection = duckdb.DuckDBPyConnection

DUCKDB_VERSION: str = duckdb.__version__


def connect_in_memory(threads: int | None = None) -> Connection:
    """Open an empty database that downloads no extension and writes no temporary file."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            **({"threads": threads} if threads else {}),
        }
    )


def quote_literal(value: object) -> str:
    """Return ``str(value)`` as an SQL string literal, for statements that take no parameters."""
    escaped = str(value).replace("'", "''")
    return f"'{escaped}'"
