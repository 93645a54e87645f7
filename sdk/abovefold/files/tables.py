"""Reading CSV, TSV, JSON and Parquet tables as rows of strings."""

import glob
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import duckdb

from abovefold.errors import InputError, summarize_error
from abovefold.files import delimited
from abovefold.files.json_records import read_json_records
from abovefold.files.table_schema import TableSchema
from abovefold.files.text_io import make_line_error, read_lines, translate_read_errors
from abovefold.utils.database import connect_in_memory

TableRow = tuple[int, dict[str, str]]
"""A line number, and the non-empty fields on that line."""


def read_table(path: Path, schema: TableSchema) -> Iterator[TableRow]:
    """Yield the non-blank rows. The suffix of ``path`` selects the format."""
    read_rows = READER_BY_SUFFIX.get(path.suffix.lower(), _read_delimited_rows)
    return ((line_number, fields) for line_number, fields in read_rows(path, schema) if fields)


def find_header(path: Path, schema: TableSchema) -> tuple[int, str, list[str]] | None:
    """Return the line number, delimiter and names of the first line that matches ``schema``."""
    first_lines = islice(read_lines(path), delimited.MAX_PREAMBLE_LINES)
    for line_number, line in enumerate(first_lines, 1):
        for delimiter in delimited.DELIMITERS:
            header = delimited.split_line(line, delimiter)
            if schema.matches_header(header):
                return line_number, delimiter, header
    return None


def _read_delimited_rows(path: Path, schema: TableSchema) -> Iterator[TableRow]:
    header_location = find_header(path, schema)
    if not header_location:
        first_line = next(filter(str.strip, read_lines(path)), None)
        if first_line is None:
            raise InputError(f"{path} is empty")
        raise InputError(f"{path}: {schema.format_mismatch(first_line)}")
    header_line, delimiter, header = header_location
    try:
        columns = schema.find_columns(header)
    except InputError as error:
        raise make_line_error(path, header_line, error) from None
    for line_number, cells in delimited.read_records(path, header_line + 1, delimiter):
        if any(cell.strip() for cell in cells[len(header) :]):
            cause = (
                f"it has {len(cells)} fields and the header has {len(header)}; "
                f"put text that contains {delimiter!r} in quotes"
            )
            raise make_line_error(path, line_number, cause)
        if cells != header:  # concatenated files repeat it
            yield line_number, _select_fields(cells, columns)


def _read_json_rows(path: Path, schema: TableSchema) -> Iterator[TableRow]:
    columns_by_keys: dict[tuple[str, ...], dict[str, int]] = {}
    for line_number, record in read_json_records(path):
        if not isinstance(record, dict):
            raise make_line_error(path, line_number, "expected a JSON object for each row")
        keys = tuple(record)
        if keys not in columns_by_keys:
            try:
                columns_by_keys[keys] = schema.find_columns(keys)
            except InputError as error:
                raise make_line_error(path, line_number, error) from None
        columns = columns_by_keys[keys]
        cells = list(record.values())
        for index in columns.values():
            if not isinstance(cells[index], str | None):
                cause = f"{keys[index]} must be a string or a number"
                raise make_line_error(path, line_number, cause)
        yield line_number, _select_fields(cells, columns)


def _read_parquet_rows(path: Path, schema: TableSchema) -> Iterator[TableRow]:
    query = "SELECT COLUMNS(*)::VARCHAR FROM read_parquet(?, hive_partitioning = false)"
    with translate_read_errors(path):
        path.stat()
    try:
        with connect_in_memory() as connection:
            result = connection.execute(query, [glob.escape(str(path.absolute()))])
            columns = schema.find_columns([name for name, *_ in result.description])
            rows = result.fetchall()
    except (duckdb.Error, InputError) as error:
        raise InputError(f"{path}: {summarize_error(error)}") from error
    for row_number, cells in enumerate(rows, 1):
        yield row_number, _select_fields(cells, columns)


def _select_fields(cells: Sequence[str | None], columns: dict[str, int]) -> dict[str, str]:
    fields = {}
    for field, index in columns.items():
        cell = cells[index] if index < len(cells) else None
        if cell and (text := cell.strip()):
            fields[field] = text
    return fields


READER_BY_SUFFIX = {
    ".parquet": _read_parquet_rows,
    ".json": _read_json_rows,
    ".jsonl": _read_json_rows,
    ".ndjson": _read_json_rows,
}
"""A file with any other suffix is delimited text."""
