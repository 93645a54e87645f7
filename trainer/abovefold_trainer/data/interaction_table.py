"""Reads an interaction table, which has one row for each click or impression item."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from abovefold.errors import InputError
from abovefold.files.articles import ARTICLE_SCHEMA
from abovefold.files.table_schema import TableSchema
from abovefold.files.time_columns import parse_time_column
from abovefold.types import Article
from abovefold.utils.arrays import Int64Array, Mask
from abovefold.utils.validation import validate_identifier
from abovefold_trainer.data.categorical_table import CategoricalTable, read_categorical_table
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.data.interactions import Interactions, build_click_log
from abovefold_trainer.data.parsing import UNKNOWN_ROW, read_distinct_articles, to_utc_timestamp

# The field names are public: they are the FIELD of ``--column FIELD=NAME``.
INTERACTION_SCHEMA = TableSchema(
    {
        "user": ("userid", "readerid", "user", "reader", "uid"),
        "article": ("articleid", "newsid", "itemid", "article", "news", "item"),
        "time": (
            "timestamp",
            "datetime",
            "clickedat",
            "createdat",
            "happened",
            "time",
            "at",
            "date",
        ),
        "clicked": ("clicked", "click", "isclick", "label", "kind", "event", "eventtype", "action"),
        "impression": ("impressionid", "impression"),
    },
    (("user",), ("article",)),
)
_POSITIVE_LABELS = frozenset(
    {"1", "1.0", "true", "t", "yes", "y", "click", "clicked", "like", "read", "opened", "view"}
)
_NEGATIVE_LABELS = frozenset(
    {"0", "0.0", "false", "f", "no", "n", "skip", "skipped", "shown", "impression", "dislike"}
)
_LABELS = _POSITIVE_LABELS | _NEGATIVE_LABELS

logger = logging.getLogger(__name__)


def read_interaction_table(
    path: Path, articles_path: Path, column_overrides: Mapping[str, str]
) -> ClickLog:
    """Read a click log from an interaction table and an articles file.

    Args:
        path: The interaction table. Rows with an unknown article id are dropped.
        articles_path: The articles file. All of its articles are kept as candidates.
        column_overrides: By field, the column to use in either file. ``""`` disables a field.

    Raises:
        InputError: A field name is unknown, a file is invalid, or the files share no article.
    """
    table_overrides, article_overrides = _split_overrides(column_overrides)
    articles = read_distinct_articles(articles_path, article_overrides)
    table = read_categorical_table(path, INTERACTION_SCHEMA.with_overrides(table_overrides))
    table = _drop_boolean_impression_column(table)
    interactions = _parse_interactions(table, articles)
    is_known = interactions.article_rows != UNKNOWN_ROW
    _report_table_usage(table, is_known, articles_path)
    user_ids = table.columns["user"].categories
    interactions = interactions.select_rows(is_known)
    return build_click_log(interactions, user_ids, articles)


def _split_overrides(overrides: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the overrides of the interaction table, and those of the articles file."""
    table_overrides = {}
    article_overrides = {}
    for field, column_name in overrides.items():
        if field in INTERACTION_SCHEMA.aliases:
            table_overrides[field] = column_name
        elif field in ARTICLE_SCHEMA.aliases:
            article_overrides[field] = column_name
        else:
            valid_fields = ", ".join([*INTERACTION_SCHEMA.aliases, *ARTICLE_SCHEMA.aliases])
            raise InputError(f"there is no field {field!r}: choose from {valid_fields}")
    return table_overrides, article_overrides


def _drop_boolean_impression_column(table: CategoricalTable) -> CategoricalTable:
    """Ignore an auto-detected ``impression`` column that holds a flag instead of an id."""
    columns = dict(table.columns)
    column = columns.pop("impression", None)
    if column is None or "impression" in table.schema.overrides:
        return table
    if not all(category.lower() in _LABELS for category in column.categories):
        return table
    unused_names = [*table.unused_column_names, column.name]
    return replace(table, columns=columns, unused_column_names=unused_names)


def _parse_interactions(table: CategoricalTable, articles: Sequence[Article]) -> Interactions:
    columns = table.columns
    for field in ("user", "article", "impression"):
        if field in columns:
            table.parse_categories(field, partial(validate_identifier, name=columns[field].name))

    row_by_id = {article.id: row for row, article in enumerate(articles)}
    article_ids = columns["article"].categories
    article_rows = columns["article"].expand_to_rows(
        [np.int32(row_by_id.get(article_id, UNKNOWN_ROW)) for article_id in article_ids]
    )
    if "clicked" in columns:
        labels = table.parse_categories("clicked", _parse_label)
        is_clicked = columns["clicked"].expand_to_rows(labels)
    else:
        is_clicked = np.ones(len(article_rows), bool)
    return Interactions(
        user_indices=columns["user"].codes,
        article_rows=article_rows,
        is_clicked=is_clicked,
        timestamps=_parse_timestamps(table, is_clicked) if "time" in columns else None,
        impression_keys=columns["impression"].codes if "impression" in columns else None,
    )


def _parse_timestamps(table: CategoricalTable, is_clicked: Mask) -> Int64Array | None:
    """Return ``None`` if every row is a click at one time, since that time orders nothing."""
    column = table.columns["time"]
    try:
        times = parse_time_column(table.path, dict(enumerate(column.categories)))
    except InputError:
        # Raises the same error, with a line number in place of the category index.
        parse_time_column(table.path, table.locate_categories("time"))
        raise
    timestamps = [to_utc_timestamp(time) for time in times.values()]
    if len(set(timestamps)) == 1 and is_clicked.all():
        return None
    return column.expand_to_rows(timestamps)


def _parse_label(text: str) -> bool:
    if text.lower() not in _LABELS:
        raise InputError(f"{text[:50]!r} is not a click label: write 1 or 0")
    return text.lower() in _POSITIVE_LABELS


def _report_table_usage(table: CategoricalTable, is_known: Mask, articles_path: Path) -> None:
    """Log the columns and rows that are used. Raise if no row has a known article id."""
    article_column = table.columns["article"]
    unknown_id = article_column.categories[article_column.codes[is_known.argmin()]][:50]
    if not is_known.any():
        raise InputError(
            f"{articles_path} has none of the articles in {table.path}, such as {unknown_id!r}"
        )
    mapping = ", ".join(f"{field}={column.name}" for field, column in table.columns.items())
    logger.info("Read %d rows, with %s", len(is_known), mapping)
    if table.unused_column_names:
        logger.warning("Not used: %s (see --column)", ", ".join(table.unused_column_names))
    unknown_count = int((~is_known).sum())
    if unknown_count:
        message = "Left out %d rows that name articles that %s lacks, such as %r"
        logger.warning(message, unknown_count, articles_path.name, unknown_id)
