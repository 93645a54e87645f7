"""The diagnostics command."""

from dataclasses import replace
from pathlib import Path

import click

from abovefold.cli import options
from abovefold.cli.options import StoreOptions
from abovefold.cli.terminal import pluralize, print_columns, print_json
from abovefold.serialization import to_json
from abovefold.services.diagnostics import describe_store, get_versions
from abovefold.types import ModelInfo, StoreInfo


@click.command()
@options.store_options
@options.json_option
def info(store: StoreOptions, as_json: bool) -> None:
    """Show the versions, the provider, the model and the store."""
    if not as_json:  # printed first, in case the rest fails
        click.echo(", ".join(f"{name} {version}" for name, version in get_versions().items()))
    # The model is opened without the store, which it would otherwise reindex.
    with replace(store, db=Path(":memory:")).open_recommender(create=True) as recommender:
        runtime_info = recommender.info()
    store_info = describe_store(store.path) if store.path.exists() else None
    if as_json:
        print_json(to_json(runtime_info) | {"store": to_json(store_info)})
        return
    model_info = runtime_info.model
    print_columns(
        [
            ("provider", f"{runtime_info.provider}, {pluralize(runtime_info.threads, 'thread')}"),
            ("model", model_info.path),
            ("", f"{model_info.arch} on {model_info.encoder}; {_format_size(model_info)}"),
            ("store", str(store.path.absolute())),
            ("", _format_store(store_info)),
        ]
    )


def _format_store(store_info: StoreInfo | None) -> str:
    if store_info is None:
        return "none yet: create one with `abovefold add`"
    counts = [
        pluralize(store_info.articles, "article"),
        pluralize(store_info.readers, "reader"),
        pluralize(store_info.events, "event"),
    ]
    return f"{', '.join(counts)}; {_format_size(store_info)}"


def _format_size(artifact_info: ModelInfo | StoreInfo) -> str:
    return f"{artifact_info.bytes / 1e6:,.1f} MB, format {artifact_info.format}"
