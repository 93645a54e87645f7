"""Helpers that the log readers share. Naive times are UTC, so a log is the same on any machine."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from abovefold.files import read_articles
from abovefold.types import Article
from abovefold.utils.timestamps import to_timestamp

UNKNOWN_ROW = -1  # the row of an id that is not in the articles file


def read_distinct_articles(path: Path, columns: Mapping[str, str]) -> list[Article]:
    """Read an articles file. Of several articles with one id, the last is used."""
    articles = read_articles(path, columns=columns, zone=UTC)
    return list({article.id: article for article in articles}.values())


def to_utc_timestamp(time: datetime) -> int:
    return to_timestamp(time.replace(tzinfo=time.tzinfo or UTC))
