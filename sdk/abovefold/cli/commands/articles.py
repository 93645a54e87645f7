"""Commands that add and remove articles."""

import sys
from datetime import timedelta
from pathlib import Path

import click

from abovefold.cli import options
from abovefold.cli.options import StoreOptions
from abovefold.cli.terminal import pluralize, print_error, print_json, show_progress_bar
from abovefold.errors import InputError
from abovefold.files.articles import read_article_stream, read_articles
from abovefold.files.text_io import translate_read_errors
from abovefold.serialization import to_json
from abovefold.types import Article


@click.command()
@click.argument("paths", metavar="FILE...", type=options.PATH, nargs=-1, required=True)
@options.columns_option
@options.store_options
@options.json_option
def add(
    paths: tuple[Path, ...], columns: dict[str, str], store: StoreOptions, as_json: bool
) -> None:
    """Add or update articles from feeds and tables.

    Reads RSS, RDF, Atom, JSON Feed, CSV, TSV, JSON Lines, Parquet and MIND's news.tsv. A FILE of -
    is standard input. An invalid file is skipped, the others are added, and the exit status is 1.
    """
    articles = []
    failure_count = 0
    for path in paths:
        try:
            articles += _read_file_or_pipe(path, columns)
        except InputError as error:
            print_error(str(error))
            failure_count += 1
    if failure_count < len(paths):
        with (
            store.open_recommender(create=True) as recommender,
            show_progress_bar("Embedding") as progress,
        ):
            result = recommender.add_articles(articles, progress=progress)
        if as_json:
            print_json(to_json(result))
        else:
            click.echo(f"{result.added} added, {result.updated} updated, {result.skipped} skipped")
    if failure_count:
        sys.exit(1)


@click.command()
@options.articles_argument
@options.store_options
def remove(article_ids: tuple[str, ...], store: StoreOptions) -> None:
    """Stop recommending articles.

    Users' clicks, likes and dislikes on them still count.
    """
    with store.open_recommender() as recommender:
        removed_count = recommender.remove_articles(article_ids)
    click.echo(f"{pluralize(removed_count, 'article')} removed")


@click.command()
@options.duration_option("--older-than", required=True, help="The maximum age, such as 30d.")
@options.store_options
def prune(older_than: timedelta, store: StoreOptions) -> None:
    """Remove old articles, and keep users' histories."""
    with store.open_recommender() as recommender:
        removed_count = recommender.prune(older_than)
    click.echo(f"{pluralize(removed_count, 'article')} removed")


def _read_file_or_pipe(path: Path, columns: dict[str, str]) -> list[Article]:
    if str(path) not in ("-", "/dev/stdin") and not path.is_fifo():
        return read_articles(path, columns=columns)
    name = "standard input" if str(path) == "-" else str(path)
    with translate_read_errors(path), click.open_file(path, "rb") as stream:
        return read_article_stream(stream, name, columns)
