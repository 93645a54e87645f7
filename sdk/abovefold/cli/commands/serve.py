"""The JSON-RPC server command."""

import sys

import click

from abovefold.cli import options
from abovefold.cli.options import StoreOptions


@click.command()
@options.store_options
def serve(store: StoreOptions) -> None:
    """Serve JSON-RPC 2.0 on standard input and output.

    It reads one message per line, until the input ends. It opens no port.
    """
    from abovefold.rpc import Server

    with store.open_recommender(create=True) as recommender:
        Server(recommender, sys.stdout.buffer).serve(sys.stdin.buffer)
