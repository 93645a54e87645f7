"""Exposes a CSV, JSON or Parquet file as a DuckDB view, for tables too large to parse in Python."""

import csv
import glob
from collections import defaultdict
from functools import partial
from pathlib import Path

from abovefold.errors import InputError
from abovefold.files import delimited
from abovefold.files.table_schema import TableSchema
from abovefold.files.tables import READER_BY_SUFFIX, find_header
from abovefold.files.text_io import MAX_LINE_LENGTH, translate_read_errors
from abovefold.utils.database import Connection, quote_literal

CELLS_VIEW = "cells"

_PADDING_COLUMN_COUNT = 32  # spreadsheets pad rows with empty cells
_CHUNK_SIZE = 2**20  # characters

type _Source = tuple[str, list[str]]
"""An SQL table expression, and the file's header."""


def create_cells_view(
    connection: Connection, path: Path, schema: TableSchema, temporary_directory: Path
) -> list[str]:
    """Create ``CELLS_VIEW``, whose columns are named by ``format_column_alias``.

    Args:
        connection: The database in which to create the view.
        path: The table. Its suffix selects the format.
        schema: Identifies the header line of delimited text.
        temporary_directory: Holds a normalized copy, if one is needed. It must outlive the view.

    Returns:
        The file's column names.
    """
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        source, header = _build_parquet_source(connection, path)
    elif suffix in READER_BY_SUFFIX:
        source, header = _build_json_source(connection, path)
    else:
        if _needs_normalization(path):
            path = _write_normalized_csv(path, schema, temporary_directory)
        source, header = _build_delimited_source(path, schema)
    aliases = ", ".join(format_column_alias(index) for index in range(len(header)))
    connection.execute(f"CREATE VIEW {CELLS_VIEW} AS FROM {source} AS source({aliases})")
    return header


def format_column_alias(index: int) -> str:
    return f"c{index}"


def _build_parquet_source(connection: Connection, path: Path) -> _Source:
    source = f"read_parquet({_quote_path(path)}, hive_partitioning = false)"
    return source, connection.sql(f"FROM {source}").columns


def _build_json_source(connection: Connection, path: Path) -> _Source:
    objects = f"read_json_objects({_quote_path(path)}, hive_partitioning = false)"
    keys = connection.sql(f"SELECT DISTINCT unnest(json_keys(json)) FROM {objects} ORDER BY 1")
    # Keys that differ only in case are one column.
    expressions_by_name = defaultdict(list)
    for (key,) in keys.fetchall():
        pointer = quote_literal("/" + key.replace("~", "~0").replace("/", "~1"))
        expressions_by_name[key.lower()].append(f"json_extract_string(json, {pointer})")
    if not expressions_by_name:
        raise InputError("it has no rows")
    columns = [f"coalesce({', '.join(variants)})" for variants in expressions_by_name.values()]
    return f"(SELECT {', '.join(columns)} FROM {objects})", list(expressions_by_name)


def _build_delimited_source(path: Path, schema: TableSchema) -> _Source:
    header_line_number, delimiter, header = _require_header(path, schema)
    aliases = [format_column_alias(index) for index in range(len(header) + _PADDING_COLUMN_COUNT)]
    column_types = ", ".join(f"{alias}: 'VARCHAR'" for alias in aliases)
    padding_aliases = ", ".join(aliases[len(header) :])
    source = f"""(
        FROM read_csv({_quote_path(path)}, columns = {{{column_types}}},
            delim = {quote_literal(delimiter)}, skip = {header_line_number}, header = false,
            auto_detect = false, hive_partitioning = false, quote = '"', escape = '"',
            null_padding = true, parallel = false, max_line_size = {MAX_LINE_LENGTH})
        WHERE coalesce(trim(concat({padding_aliases})), '') = ''
            OR error('a row has more fields than the header')
    )"""
    return source, header


def _needs_normalization(path: Path) -> bool:
    """DuckDB rejects mixed line endings, and drops the rows after an unpaired quotation mark."""
    with translate_read_errors(path), path.open(encoding="latin-1") as file:
        has_quotes = any('"' in chunk for chunk in iter(partial(file.read, _CHUNK_SIZE), ""))
        has_mixed_line_endings = isinstance(file.newlines, tuple)
    return has_quotes or has_mixed_line_endings


def _write_normalized_csv(path: Path, schema: TableSchema, directory: Path) -> Path:
    """Parse ``path`` with the SDK's parser, and write its records as standard CSV."""
    header_line_number, delimiter, header = _require_header(path, schema)
    records = delimited.read_records(path, header_line_number + 1, delimiter)
    normalized_path = directory / "normalized.csv"
    with normalized_path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(cells for _, cells in records)
    return normalized_path


def _require_header(path: Path, schema: TableSchema) -> tuple[int, str, list[str]]:
    header = find_header(path, schema)
    if not header:
        raise InputError("it has no header")
    return header


def _quote_path(path: Path) -> str:
    """DuckDB's readers treat a path as a glob pattern."""
    return quote_literal(glob.escape(str(path.absolute())))
