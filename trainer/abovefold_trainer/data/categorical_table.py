"""Tables with dictionary-encoded columns, which need no Python object for each cell.

DuckDB does the parsing. The SDK's row-by-row reader, ``read_table``, accepts the same files but is
slower, so it runs only after an error, to find the line number and the cause.
"""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from abovefold.errors import InputError, summarize_error
from abovefold.files.table_schema import TableSchema
from abovefold.files.tables import read_table
from abovefold.files.text_io import make_line_error
from abovefold.utils.database import Connection, connect_in_memory, quote_literal
from abovefold_trainer.data.table_view import CELLS_VIEW, create_cells_view, format_column_alias


@dataclass(frozen=True)
class CategoricalColumn:
    name: str  # as in the file's header
    categories: list[str]  # the distinct texts, sorted; an empty cell is ""
    codes: NDArray[Any]  # each row's index into ``categories``

    def expand_to_rows(self, category_values: Sequence[Any]) -> NDArray[Any]:
        """Return each row's value, given one value for each of ``categories``."""
        row_values: NDArray[Any] = np.array(category_values)[self.codes]
        return row_values


@dataclass(frozen=True)
class CategoricalTable:
    path: Path
    schema: TableSchema
    columns: Mapping[str, CategoricalColumn]  # by schema field
    unused_column_names: list[str]

    def locate_categories(self, field: str) -> dict[int, str]:
        """Return ``field``'s categories, keyed by their first line number. It rereads the file."""
        line_number_by_category: dict[str, int] = {}
        for line_number, row in read_table(self.path, self.schema):
            line_number_by_category.setdefault(row.get(field, ""), line_number)
        return {line_number: category for category, line_number in line_number_by_category.items()}

    def parse_categories[Value](self, field: str, parse: Callable[[str], Value]) -> list[Value]:
        """Apply ``parse`` to ``field``'s categories. An error names the first invalid line."""
        try:
            return [parse(category) for category in self.columns[field].categories]
        except InputError:
            for line_number, category in self.locate_categories(field).items():
                try:
                    parse(category)
                except InputError as error:
                    raise make_line_error(self.path, line_number, error) from None
            raise


def read_categorical_table(path: Path, schema: TableSchema) -> CategoricalTable:
    """Read the fields of ``schema`` from the non-blank rows of ``path``, in file order."""
    try:
        with (
            tempfile.TemporaryDirectory(prefix="abovefold-") as temporary_directory,
            connect_in_memory() as connection,
        ):
            connection.execute("SET enable_progress_bar = false")
            header = create_cells_view(connection, path, schema, Path(temporary_directory))
            columns = _encode_columns(connection, header, schema.find_columns(header))
    except (duckdb.Error, InputError) as error:
        for _ in read_table(path, schema):  # raises a more precise error, if it finds one
            pass
        raise InputError(f"{path}: {summarize_error(error)}") from error
    used_names = {column.name for column in columns.values()}
    unused_names = [name for name in header if name.strip() and name not in used_names]
    return CategoricalTable(path, schema, columns, unused_names)


def _encode_columns(
    connection: Connection, header: Sequence[str], index_by_field: Mapping[str, int]
) -> dict[str, CategoricalColumn]:
    """Collect the categories, then encode the rows, so that the full text is never in memory."""
    names = [header[index] for index in index_by_field.values()]
    aliases = [format_column_alias(index) for index in index_by_field.values()]
    _create_data_rows_view(connection, aliases, names)

    distinct_lists = ", ".join(f"list_sort(list(DISTINCT {alias})) AS {alias}" for alias in aliases)
    connection.execute(f"CREATE TABLE categories AS SELECT {distinct_lists} FROM data_rows")
    [category_lists] = connection.sql("FROM categories").fetchall()
    if not category_lists[0]:
        raise InputError("it has no rows")

    for alias in aliases:
        connection.execute(
            f"CREATE TYPE {alias}_enum AS ENUM (SELECT unnest({alias}) FROM categories)"
        )
    enum_codes = ", ".join(f"enum_code({alias}::{alias}_enum) AS {alias}" for alias in aliases)
    codes_by_alias = connection.sql(f"SELECT {enum_codes} FROM data_rows").fetchnumpy()
    return {
        field: CategoricalColumn(name, categories, np.asarray(codes_by_alias[alias]))
        for field, name, alias, categories in zip(
            index_by_field, names, aliases, category_lists, strict=True
        )
    }


def _create_data_rows_view(
    connection: Connection, aliases: Sequence[str], names: Sequence[str]
) -> None:
    """Trim the cells. Drop blank rows, and the repeated headers of concatenated files."""
    trimmed_cells = ", ".join(
        f"coalesce(trim({alias}::VARCHAR), '') AS {alias}" for alias in aliases
    )
    is_not_blank = " OR ".join(f"{alias} != ''" for alias in aliases)
    is_not_header = " OR ".join(
        f"{alias} != {quote_literal(name.strip())}"
        for alias, name in zip(aliases, names, strict=True)
    )
    connection.execute(f"""
        CREATE VIEW data_rows AS FROM (SELECT {trimmed_cells} FROM {CELLS_VIEW})
        WHERE ({is_not_blank}) AND ({is_not_header})
    """)
