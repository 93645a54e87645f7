"""The store's tables, as numbered migrations. A released migration never changes."""

import duckdb

from abovefold.errors import StoreError
from abovefold.utils.database import Connection

MIGRATIONS = (
    # 1. docs/store.md describes it. No table has a key: DuckDB never frees an indexed table's
    # deleted rows, and each writer knows every id.
    """
    CREATE TABLE abovefold (
        format INTEGER NOT NULL,
        identity VARCHAR NOT NULL,
        model VARCHAR NOT NULL,
        settled BOOLEAN NOT NULL,
        unscrubbed BOOLEAN NOT NULL,
        serial BIGINT NOT NULL,
        last_removal BIGINT NOT NULL,
        last_preference BIGINT NOT NULL
    );
    INSERT INTO abovefold VALUES (0, uuid(), '', false, false, 0, 0, 0);
    CREATE TABLE articles (
        id VARCHAR NOT NULL,
        title VARCHAR NOT NULL,
        abstract VARCHAR NOT NULL,
        category VARCHAR,
        source VARCHAR,
        url VARCHAR,
        published TIMESTAMP,
        added TIMESTAMP NOT NULL,
        number BIGINT NOT NULL,
        serial BIGINT NOT NULL,
        story BIGINT NOT NULL,
        clues UINTEGER[] NOT NULL,
        listed BOOLEAN NOT NULL,
        encoder VARCHAR NOT NULL,
        embedding BLOB NOT NULL,
        model VARCHAR NOT NULL,
        vector BLOB NOT NULL
    );
    CREATE TABLE events (
        user_id VARCHAR NOT NULL,
        article BIGINT NOT NULL,
        kind VARCHAR NOT NULL,
        happened TIMESTAMP NOT NULL,
        serial BIGINT NOT NULL
    );
    CREATE TABLE mutes (
        user_id VARCHAR NOT NULL,
        kind VARCHAR NOT NULL,
        value VARCHAR NOT NULL,
        key VARCHAR NOT NULL,
        until TIMESTAMP
    );
    CREATE TABLE interests (
        user_id VARCHAR NOT NULL,
        texts VARCHAR[] NOT NULL,
        encoder VARCHAR NOT NULL,
        embeddings BLOB NOT NULL
    );
    """,
)
FORMAT_VERSION = len(MIGRATIONS)


def read_format_version(connection: Connection, store_name: str) -> int:
    """Return the attached store's format. Raise ``StoreError`` if it cannot be opened."""
    try:
        [(version,)] = connection.execute("SELECT format FROM abovefold").fetchall()
    except duckdb.CatalogException, duckdb.BinderException, ValueError:
        raise StoreError(f"{store_name} is a DuckDB file, but not an abovefold store") from None
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{store_name} has store format {version}, and this abovefold reads up to "
            f"{FORMAT_VERSION}: upgrade abovefold"
        )
    return int(version)


def apply_migrations(connection: Connection, current_version: int) -> None:
    """Upgrade the attached store from ``current_version``, with one transaction per migration."""
    for version, migration in enumerate(MIGRATIONS[current_version:], current_version + 1):
        # The checkpoint keeps schema changes out of the write-ahead log, whose replay can fail.
        connection.execute(
            f"BEGIN; {migration} UPDATE abovefold SET format = {version}; COMMIT; CHECKPOINT"
        )
