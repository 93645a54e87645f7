"""Terminal and JSON output."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from typing import Any

import click

from abovefold.types import ProgressCallback
from abovefold.utils.text_table import format_table

# Control codes, line breaks and bidirectional overrides.
_UNSAFE_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
_MAX_COLUMN_WIDTH = 24


def sanitize_text(text: str) -> str:
    """Return ``text`` as one line that stdout can encode and a terminal cannot interpret."""
    encoding = sys.stdout.encoding or "utf-8"
    return _UNSAFE_CHARACTERS.sub(" ", text).encode(encoding, "replace").decode(encoding)


def print_error(message: str) -> None:
    click.echo(f"Error: {sanitize_text(message)}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value))


def print_columns(rows: Sequence[Sequence[str]]) -> None:
    """Print one line for each row, with aligned columns."""
    sanitized_rows = [[sanitize_text(cell) for cell in row] for row in rows]
    for line in format_table(sanitized_rows, max_width=_MAX_COLUMN_WIDTH):
        click.echo(line)


def format_local_time(time: datetime) -> str:
    with suppress(OverflowError, OSError, ValueError):  # extreme dates stay in UTC
        time = time.astimezone()
    return f"{time:%Y-%m-%d %H:%M}"


def pluralize(count: int, noun: str) -> str:
    """Return, for example, "1 event" or "1,200 events"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def show_progress_bar(label: str) -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar on stderr, unless its first call reports completion."""
    with ExitStack() as stack:
        bar: Any = None

        def update_bar(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and done < total:
                bar = click.progressbar(length=total, label=label, file=sys.stderr, show_pos=True)
                stack.enter_context(bar)
            if bar is not None:
                bar.update(done - bar.pos)

        yield update_bar
