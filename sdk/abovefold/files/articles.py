"""Format detection, and reading articles from a feed, a table or MIND's news.tsv."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from datetime import tzinfo
from pathlib import Path
from typing import IO

from abovefold.errors import InputError
from abovefold.files import delimited, limits
from abovefold.files.table_schema import TableSchema
from abovefold.files.tables import READER_BY_SUFFIX, TableRow, find_header, read_table
from abovefold.files.text_io import make_line_error, read_prefix, report_errors_as
from abovefold.files.time_columns import parse_time_column
from abovefold.types import Article
from abovefold.utils.validation import validate_path

ARTICLE_SCHEMA = TableSchema(
    aliases={
        "id": ("id", "articleid", "newsid", "itemid", "guid"),
        "title": ("title", "headline"),
        "abstract": ("abstract", "summary", "description"),
        "category": ("category", "section"),
        "source": ("source", "publisher"),
        "url": ("url", "link"),
        "published": ("published", "publishedat", "publisheddate", "pubdate", "date"),
    },
    required=(("id",), ("title", "abstract")),
)
_MIND_COLUMNS = {"id": 0, "category": 1, "title": 3, "abstract": 4, "url": 5}
_MIND_COLUMN_COUNT = 8
_FEED_SUFFIXES = (".rss", ".rdf", ".atom", ".xml")
_SUFFIX_BY_MAGIC_BYTES = {b"PAR1": ".parquet", b"{": ".json", b"[": ".json"}
_DETECTION_BYTES = 4_000_000  # enough for the longest row of a table
_NULL_SPELLINGS = {"", "-", "n/a", "na", "nan", "nat", "none", "null"}


def read_articles(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    zone: tzinfo | None = None,
) -> list[Article]:
    """Read a feed, a CSV, TSV, JSON or Parquet table, or MIND's news.tsv.

    Args:
        path: The file.
        columns: The table's column name for each field that does not use a standard one.
        zone: The time zone of a table's dates that name none. It defaults to local time.

    Returns:
        The articles, in the file's order.

    Raises:
        InputError: The file is unreadable or invalid. The message names the line and the cause.
    """
    path = validate_path(path, "path")
    schema = ARTICLE_SCHEMA.with_overrides(columns or {})
    if _is_feed(path, schema):
        return _read_feed_file(path)
    is_mind = not columns and _is_mind_file(path)
    rows = list(_read_mind_rows(path) if is_mind else read_table(path, schema))

    date_texts = {}
    for line_number, fields in rows:
        text = fields.pop("published", "")
        if text.lower() not in _NULL_SPELLINGS:
            date_texts[line_number] = text
    dates = parse_time_column(path, date_texts)
    articles = []
    for line_number, fields in rows:
        published = dates.get(line_number)
        if published and not published.tzinfo:
            published = published.replace(tzinfo=zone)
        fields.setdefault("id", "")  # so that Article reports it
        try:
            articles.append(Article(**fields, published=published))
        except InputError as error:
            raise make_line_error(path, line_number, error) from None
    return articles


def read_article_stream(stream: IO[bytes], name: str, columns: Mapping[str, str]) -> list[Article]:
    """As ``read_articles`` for a pipe, which has no suffix and can be read only once."""
    with tempfile.TemporaryDirectory(prefix="abovefold-") as directory:
        path = Path(directory, "stream")
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        prefix = read_prefix(path, 1024).lstrip(b"\xef\xbb\xbf \t\r\n")
        for magic_bytes, suffix in _SUFFIX_BY_MAGIC_BYTES.items():
            if prefix.startswith(magic_bytes):
                path = path.rename(path.with_suffix(suffix))
        with report_errors_as(path, name):
            return read_articles(path, columns=columns)


def _is_feed(path: Path, schema: TableSchema) -> bool:
    """Detect by content too, since a downloaded feed may have any name."""
    prefix = read_prefix(path, _DETECTION_BYTES).decode(errors="ignore").lstrip("\ufeff\0 \t\r\n")
    suffix = path.suffix.lower()
    if suffix in _FEED_SUFFIXES or prefix.startswith("<"):
        return True
    if not prefix.startswith("{") or suffix in (".jsonl", ".ndjson"):
        return False
    try:
        first_object, end = json.JSONDecoder().raw_decode(prefix)
    except ValueError, RecursionError:
        return True
    looks_like_table = schema.matches_header(first_object) or prefix[end:].strip()
    return "items" in first_object or not looks_like_table


def _read_feed_file(path: Path) -> list[Article]:
    from abovefold.files.feeds import read_feed  # deferred: its parser is slow to import

    content = read_prefix(path, limits.MAX_BYTES + 1)
    try:
        return read_feed(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _is_mind_file(path: Path) -> bool:
    """MIND has no header, so detect it by the shape of the first record."""
    if path.suffix.lower() in READER_BY_SUFFIX or find_header(path, ARTICLE_SCHEMA):
        return False
    _, cells = next(delimited.read_headerless_records(path), (0, [""]))
    return len(cells) == _MIND_COLUMN_COUNT or bool(re.fullmatch(r"N\d+", cells[0]))


def _read_mind_rows(path: Path) -> Iterator[TableRow]:
    for line_number, cells in delimited.read_headerless_records(path):
        cell_count = len(cells)
        cells += [""] * _MIND_COLUMN_COUNT  # editors trim trailing empty columns
        url, *entity_lists = cells[_MIND_COLUMNS["url"] : _MIND_COLUMN_COUNT]
        # The entity columns are JSON arrays, which reveals a shifted column.
        is_shifted = url.startswith("[") or any(
            cell and not cell.startswith("[") for cell in entity_lists
        )
        if cell_count <= _MIND_COLUMNS["title"] or is_shifted:
            expected = "id, category, subcategory, title, abstract, url and two lists of entities"
            cause = f"its {cell_count} fields are not MIND's {expected}"
            raise make_line_error(path, line_number, cause)
        fields = {field: cells[index] for field, index in _MIND_COLUMNS.items() if cells[index]}
        yield line_number, fields
