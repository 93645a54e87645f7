"""Commands on a user's mutes and declared interests."""

from datetime import UTC, datetime, timedelta
from functools import partial

import click

from abovefold.cli import options
from abovefold.cli.options import StoreOptions
from abovefold.cli.terminal import format_local_time, pluralize, print_columns, print_json
from abovefold.serialization import to_json
from abovefold.utils.timestamps import get_current_time
from abovefold.utils.validation import validate_datetime


def _reject_repeats(
    _: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> str | None:
    if len(values) > 1:  # click would silently keep the last
        raise click.UsageError(f"give --{option.name} once; for another, run the command again")
    return values[0] if values else None


_single_option = partial(click.option, multiple=True, callback=_reject_repeats)
_word_option = _single_option("--word", help="A word or a phrase, in any letter case.")
_source_option = _single_option("--source", help="A source, by its full name.")
_category_option = _single_option("--category", help="A category, by its full name.")


@click.command()
@options.user_argument
@_word_option
@_source_option
@_category_option
@options.time_option("--until", help="Expire at this time.  [default: never]")
@options.duration_option("--for", "duration", help="Expire after this duration, such as 7d.")
@options.store_options
def mute(
    user_id: str,
    word: str | None,
    source: str | None,
    category: str | None,
    until: datetime | None,
    duration: timedelta | None,
    store: StoreOptions,
) -> None:
    """Hide a word, a source or a category from a user."""
    now = get_current_time()
    if duration is not None:
        if until:
            raise click.UsageError("give --until or --for, not both")
        max_duration = datetime.max.replace(tzinfo=UTC) - now
        until = now + duration if duration < max_duration else None
    if until and validate_datetime(until, "--until") <= now:
        raise click.UsageError(f"{format_local_time(until)} has passed, so nothing would be muted")
    with store.open_recommender() as recommender:
        recommender.mute(user_id, word=word, source=source, category=category, until=until)


@click.command()
@options.user_argument
@_word_option
@_source_option
@_category_option
@options.store_options
def unmute(
    user_id: str, word: str | None, source: str | None, category: str | None, store: StoreOptions
) -> None:
    """Delete a mute."""
    with store.open_recommender() as recommender:
        deleted_count = recommender.unmute(user_id, word=word, source=source, category=category)
    click.echo(f"{pluralize(deleted_count, 'mute')} lifted")


@click.command()
@options.user_argument
@options.store_options
@options.json_option
def mutes(user_id: str, store: StoreOptions, as_json: bool) -> None:
    """List a user's mutes."""
    with store.open_recommender() as recommender:
        active_mutes = recommender.mutes(user_id)
    if as_json:
        print_json(to_json(active_mutes))
        return
    rows = []
    for active_mute in active_mutes:
        expiry = f"until {format_local_time(active_mute.until)}" if active_mute.until else ""
        rows.append((active_mute.kind, active_mute.value, expiry))
    print_columns(rows)


@click.command("set-interests")
@options.user_argument
@click.argument("topics", metavar="[TOPIC]...", nargs=-1)
@click.option("--clear", is_flag=True, help="Delete all of the user's interests.")
@options.store_options
def set_interests(user_id: str, topics: tuple[str, ...], clear: bool, store: StoreOptions) -> None:
    """Replace a user's declared interests.

    Put a topic of several words in quotes: "formula 1" gardening.
    """
    if clear == bool(topics):
        raise click.UsageError("give one or more topics, or else --clear")
    with store.open_recommender() as recommender:
        recommender.set_interests(user_id, topics)


@click.command()
@options.user_argument
@options.store_options
@options.json_option
def interests(user_id: str, store: StoreOptions, as_json: bool) -> None:
    """List a user's declared interests."""
    with store.open_recommender() as recommender:
        topics = recommender.interests(user_id)
    if as_json:
        print_json(topics)
    else:
        print_columns([[topic] for topic in topics])
