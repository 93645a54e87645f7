"""Commands that print recommendations."""

from datetime import datetime, timedelta
from functools import wraps
from typing import Any

import click

from abovefold.cli import options
from abovefold.cli.options import Command, StoreOptions
from abovefold.cli.recommendation_output import print_recommendations
from abovefold.pipeline.filters import FilterArguments

_count_option = click.option(
    "-n", type=click.IntRange(min=0), default=10, help="The number of results."
)
_now_option = options.time_option("--now", help="Rank as of this time.")
_explain_option = click.option("--why", "explain", is_flag=True, help="Show each result's reasons.")
_user_option = click.option(
    "--user", "user_id", metavar="USER", help="Personalize for this user, and apply their mutes."
)


def _filter_options(command: Command) -> Command:
    """Add the filter options, and pass them as one ``filters`` argument."""

    @click.option("--category", metavar="NAME", multiple=True, help="Only this one. Repeatable.")
    @click.option("--source", metavar="NAME", multiple=True, help="Only this one. Repeatable.")
    @options.duration_option("--max-age", help="The maximum age, such as 12h or 7d.")
    @click.option("--id", "ids", metavar="ARTICLE", multiple=True, help="Only these. Repeatable.")
    @click.option(
        "--exclude",
        metavar="ARTICLE",
        multiple=True,
        help="Omit it and its duplicates. Repeatable.",
    )
    @wraps(command)
    def wrapper(
        category: tuple[str, ...],
        source: tuple[str, ...],
        max_age: timedelta | None,
        ids: tuple[str, ...],
        exclude: tuple[str, ...],
        **kwargs: Any,
    ) -> None:
        filters = FilterArguments(
            category=category or None,
            source=source or None,
            max_age=max_age,
            ids=ids or None,
            exclude=exclude or None,
        )
        command(filters=filters, **kwargs)

    return wrapper


@click.command()
@options.user_argument
@_count_option
@_explain_option
@click.option("--diversity", default=1.0, help="The strength of diversity re-ranking; 0 is off.")
@_filter_options
@_now_option
@options.store_options
@options.json_option
def top(
    user_id: str,
    n: int,
    explain: bool,
    diversity: float,
    filters: FilterArguments,
    now: datetime | None,
    store: StoreOptions,
    as_json: bool,
) -> None:
    """Recommend articles to a user."""
    with store.open_recommender() as recommender:
        results = recommender.top_k(
            user_id, n, now=now, diversity=diversity, explain=explain, **filters
        )
    print_recommendations(results, now=now, as_json=as_json)


@click.command()
@options.user_argument
@options.articles_argument
@_explain_option
@_now_option
@options.store_options
@options.json_option
def rank(
    user_id: str,
    article_ids: tuple[str, ...],
    explain: bool,
    now: datetime | None,
    store: StoreOptions,
    as_json: bool,
) -> None:
    """Order the given articles for a user."""
    with store.open_recommender() as recommender:
        results = recommender.rank(user_id, article_ids, now=now, explain=explain)
    print_recommendations(results, now=now, as_json=as_json)


@click.command()
@click.argument("words", metavar="TEXT...", nargs=-1, required=True)
@_count_option
@_user_option
@_filter_options
@_now_option
@options.store_options
@options.json_option
def search(
    words: tuple[str, ...],
    n: int,
    user_id: str | None,
    filters: FilterArguments,
    now: datetime | None,
    store: StoreOptions,
    as_json: bool,
) -> None:
    """Find articles by semantic search."""
    with store.open_recommender() as recommender:
        results = recommender.search(" ".join(words), n, user_id=user_id, now=now, **filters)
    print_recommendations(results, now=now, as_json=as_json)


@click.command()
@click.argument("article_id", metavar="ARTICLE")
@_count_option
@_user_option
@_filter_options
@_now_option
@options.store_options
@options.json_option
def similar(
    article_id: str,
    n: int,
    user_id: str | None,
    filters: FilterArguments,
    now: datetime | None,
    store: StoreOptions,
    as_json: bool,
) -> None:
    """Find the articles most similar to an article."""
    with store.open_recommender() as recommender:
        results = recommender.similar(article_id, n, user_id=user_id, now=now, **filters)
    print_recommendations(results, now=now, as_json=as_json)
