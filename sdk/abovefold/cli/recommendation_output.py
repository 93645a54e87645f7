"""Printing recommendations: wrapped for a terminal, one line each for a pipe, or as JSON."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from datetime import datetime, timedelta

import click

from abovefold.cli.terminal import print_columns, print_json, sanitize_text
from abovefold.serialization import to_json
from abovefold.types import Article, Recommendation
from abovefold.utils.timestamps import get_current_time

_MIN_LINE_WIDTH = 20
_MAX_LINE_WIDTH = 100
_MAX_LISTED_SOURCES = 3
_AGE_UNITS = {
    "y": timedelta(days=365),
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "min": timedelta(minutes=1),
}


def print_recommendations(
    recommendations: Sequence[Recommendation], *, now: datetime | None = None, as_json: bool = False
) -> None:
    """Print in the format that suits stdout. Ages are relative to ``now``."""
    now = (now or get_current_time()).astimezone()
    numbered = list(enumerate(recommendations, 1))
    if as_json:
        print_json(to_json(recommendations))
    elif not sys.stdout.isatty():
        print_columns([_format_row(position, item, now) for position, item in numbered])
    elif not recommendations:
        click.echo("Nothing to show.", err=True)
    else:
        margin = len(f" {len(recommendations)}. ")
        blocks = [
            _format_block(f"{position}. ".rjust(margin), item, now) for position, item in numbered
        ]
        click.echo("\n\n".join(blocks))


def _format_row(position: int, recommendation: Recommendation, now: datetime) -> list[str]:
    article = recommendation.article
    reasons = "; ".join(reason.text for reason in recommendation.reasons)
    return [
        f"{position:>2}",
        f"{recommendation.score:6.2f}",
        article.id,
        article.source or "",
        article.category or "",
        _format_age(article, now),
        article.headline,
        f"({reasons})" if reasons else "",
    ]


def _format_block(prefix: str, recommendation: Recommendation, now: datetime) -> str:
    article = recommendation.article
    indent = " " * len(prefix)
    details = [
        article.source,
        article.category,
        _format_age(article, now),
        _format_duplicates(recommendation),
        article.id,
    ]
    lines = [
        click.style(_wrap_text(article.headline, prefix), bold=True),
        click.style(_wrap_text(" · ".join(filter(None, details)), indent), dim=True),
    ]
    for reason in recommendation.reasons:
        lines.append(click.style(_wrap_text(reason.text, f"{indent}» "), fg="cyan"))
    return "\n".join(lines)


def _wrap_text(text: str, prefix: str) -> str:
    width = min(max(shutil.get_terminal_size().columns - 1, _MIN_LINE_WIDTH), _MAX_LINE_WIDTH)
    return textwrap.fill(
        sanitize_text(text),
        width,
        initial_indent=sanitize_text(prefix),
        subsequent_indent=" " * len(prefix),
    )


def _format_age(article: Article, now: datetime) -> str:
    if not article.published:
        return ""
    age = now - article.published
    if age < -timedelta(hours=1):
        return f"dated {article.published.date()}"
    for unit, duration in _AGE_UNITS.items():
        if age >= duration:
            return f"{age // duration} {unit} ago"
    return "just now"


def _format_duplicates(recommendation: Recommendation) -> str:
    duplicates = recommendation.copies
    own_source = recommendation.article.source
    all_sources = dict.fromkeys(duplicate.source for duplicate in duplicates)
    sources = [source for source in all_sources if source and source != own_source]
    if not sources:
        return f"{1 + len(duplicates)} copies" if duplicates else ""
    text = f"also in {', '.join(sources[:_MAX_LISTED_SOURCES])}"
    if len(sources) > _MAX_LISTED_SOURCES:
        text += f" and {len(sources) - _MAX_LISTED_SOURCES} more"
    return text
