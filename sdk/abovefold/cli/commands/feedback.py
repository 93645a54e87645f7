"""Commands on a user's events, and on all of their data."""

from datetime import datetime
from functools import partial
from pathlib import Path

import click

from abovefold.cli import options
from abovefold.cli.options import StoreOptions
from abovefold.cli.terminal import (
    format_local_time,
    pluralize,
    print_columns,
    print_json,
    sanitize_text,
)
from abovefold.serialization import to_json
from abovefold.types import EVENT_KINDS, Event, EventKind
from abovefold.utils.timestamps import get_current_time

_kind_option = partial(click.option, "--kind", type=click.Choice(EVENT_KINDS, case_sensitive=False))


@click.command()
@options.user_argument
@options.articles_argument
@_kind_option(default="click", help="The kind of event.")
@options.time_option("--at", help="The time of the event.  [default: now]")
@options.store_options
def record(
    user_id: str,
    article_ids: tuple[str, ...],
    kind: EventKind,
    at: datetime | None,
    store: StoreOptions,
) -> None:
    """Record a user's event on each article."""
    at = at or get_current_time()
    with store.open_recommender() as recommender:
        recommender.record_many(Event(user_id, article_id, kind, at) for article_id in article_ids)


@click.command()
@options.user_argument
@click.argument("article_id", metavar="ARTICLE")
@_kind_option(help="Only events of this kind.")
@options.time_option("--at", help="Only events at exactly this time, as in `history --json`.")
@options.store_options
def undo(
    user_id: str, article_id: str, kind: EventKind | None, at: datetime | None, store: StoreOptions
) -> None:
    """Delete a user's events on an article."""
    with store.open_recommender() as recommender:
        deleted_count = recommender.undo(user_id, article_id, kind, at=at)
    click.echo(f"{pluralize(deleted_count, 'event')} undone")


@click.command()
@options.user_argument
@click.option("-n", type=click.IntRange(min=0), help="The maximum number of events.")
@_kind_option(help="Only events of this kind.")
@options.store_options
@options.json_option
def history(
    user_id: str, n: int | None, kind: EventKind | None, store: StoreOptions, as_json: bool
) -> None:
    """List a user's events, newest first."""
    with store.open_recommender() as recommender:
        entries = recommender.history(user_id, n, kind=kind)
    if as_json:
        print_json(to_json(entries))
        return
    rows = [
        (format_local_time(entry.at), entry.kind, entry.article.id, entry.article.headline)
        for entry in entries
    ]
    print_columns(rows)


@click.command("export-reader")
@options.user_argument
@click.argument("path", metavar="FILE", type=options.PATH)
@options.store_options
def export_reader(user_id: str, path: Path, store: StoreOptions) -> None:
    """Write all of a user's data to a JSON Lines file."""
    with store.open_recommender() as recommender:
        event_count = recommender.export_reader(user_id, path)
    click.echo(f"Wrote {sanitize_text(str(path))}, with {pluralize(event_count, 'event')}")


@click.command("import-reader")
@click.argument("path", metavar="FILE", type=options.PATH)
@click.option(
    "--user", "user_id", metavar="USER", help="Import under this id, not the one in FILE."
)
@options.store_options
def import_reader(path: Path, user_id: str | None, store: StoreOptions) -> None:
    """Merge a user's exported data into a store."""
    with store.open_recommender(create=True) as recommender:
        event_count = recommender.import_reader(path, user_id=user_id)
    click.echo(f"{pluralize(event_count, 'event')} added")


@click.command()
@options.user_argument
@options.store_options
def forget(user_id: str, store: StoreOptions) -> None:
    """Delete a user's events, mutes and interests."""
    with store.open_recommender() as recommender:
        recommender.forget(user_id)
