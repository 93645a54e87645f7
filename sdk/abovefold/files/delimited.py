"""Splitting delimited text into records."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from abovefold.errors import InputError
from abovefold.files.text_io import MAX_LINE_LENGTH, make_line_error, read_lines

DELIMITERS = "\t,;|"
MAX_PREAMBLE_LINES = 50  # a table must begin within this many lines

_MIND_HISTORY_COLUMN = 3

Record = tuple[int, list[str]]
"""The number of a record's first line, and its cells."""


def split_line(line: str, delimiter: str) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def read_records(path: Path, first_line: int, delimiter: str) -> Iterator[Record]:
    """Yield the records from line ``first_line`` on. A TSV file may be quoted or unquoted."""
    if delimiter == "\t" and not _is_quoted_tsv(path, first_line):
        return _read_unquoted_records(path, first_line)
    return _read_quoted_records(path, first_line, delimiter)


def read_headerless_records(path: Path) -> Iterator[Record]:
    """Yield the non-blank records of a MIND file, as published or as saved by a spreadsheet."""
    first_lines = list(islice(read_lines(path), MAX_PREAMBLE_LINES))
    delimiter = _detect_delimiter(first_lines)
    for line_number, line in enumerate(first_lines, 1):
        if _is_preamble(line, delimiter):
            continue
        if delimiter != "\t" or re.search(r'^"|\t"\[', line):
            all_records = _read_quoted_records(path, line_number, delimiter)
        else:
            all_records = _read_unquoted_records(path, line_number)
        for record_line, cells in all_records:
            stripped_cells = [cell.strip() for cell in cells]
            if any(stripped_cells):
                yield record_line, stripped_cells
        return


def _read_quoted_records(path: Path, first_line: int, delimiter: str) -> Iterator[Record]:
    lines = islice(read_lines(path), first_line - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line_number = first_line
    try:
        for cells in reader:
            yield line_number, cells
            line_number = first_line + reader.line_num
    except csv.Error as error:
        raise make_line_error(path, line_number, f"its quotes are unbalanced ({error})") from None


def _read_unquoted_records(path: Path, first_line: int) -> Iterator[Record]:
    """Split at tabs only. A quotation mark is ordinary text."""
    lines = islice(read_lines(path), first_line - 1, None)
    for line_number, line in enumerate(lines, first_line):
        yield line_number, line.rstrip("\n").split("\t")


def _is_quoted_tsv(path: Path, first_line: int) -> bool:
    """Spreadsheets quote TSV, and most programs do not."""
    cells = (cell for _, row in _read_quoted_records(path, first_line, "\t") for cell in row)
    try:
        # Two stray quotation marks would merge all the rows between them into one cell.
        return not any("\n" in cell and "\t" in cell for cell in cells)
    except InputError:
        return False


def _detect_delimiter(lines: list[str]) -> str:
    def count_cells(delimiter: str) -> int:
        return sum(len(split_line(line, delimiter)) for line in lines)

    if any(line.count("\t") > 1 for line in lines):
        return "\t"
    return max(DELIMITERS, key=count_cells)


def _is_preamble(line: str, delimiter: str) -> bool:
    """Return whether ``line`` is blank, a title or a header. A possible record is none of these."""
    stripped_cells = (cell.strip(' "\n') for cell in line.split(delimiter))
    cells = [cell for cell in stripped_cells if cell]
    if len(cells) <= 1:
        is_lone_id = re.fullmatch(r"\w*\d+", "".join(cells))  # a truncated record
        return not is_lone_id
    if len(cells) <= _MIND_HISTORY_COLUMN:
        return False
    return cells[_MIND_HISTORY_COLUMN].lower() == "history" and not re.search(r"\d", line)
