"""The ``abovefold`` command."""

import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from abovefold.cli.commands import (
    articles,
    benchmark,
    demo,
    evaluate,
    export,
    feedback,
    info,
    preferences,
    recommend,
    reproduce,
    serve,
    train,
)
from abovefold.cli.terminal import print_error
from abovefold.errors import AbovefoldError
from abovefold.version import __version__


@click.group(
    "abovefold",
    commands=[
        export.init,
        demo.demo,
        train.train,
        train.tune,
        export.export,
        evaluate.evaluate,
        reproduce.reproduce,
        export.check_cuda,
        articles.add,
        articles.remove,
        articles.prune,
        recommend.top,
        recommend.rank,
        recommend.search,
        recommend.similar,
        feedback.record,
        feedback.undo,
        feedback.history,
        preferences.mute,
        preferences.unmute,
        preferences.mutes,
        preferences.set_interests,
        preferences.interests,
        feedback.export_reader,
        feedback.import_reader,
        feedback.forget,
        serve.serve,
        info.info,
        benchmark.benchmark,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__)
def cli() -> None:
    """An offline news recommender."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. An expected error is reported as one line on stderr."""
    try:
        cli.main(arguments, prog_name="abovefold", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _exit_with_error(error.format_message(), error.exit_code)
    except click.Abort:
        _exit_with_error("interrupted", 130)
    except AbovefoldError as error:
        _exit_with_error(str(error), 1)
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def _exit_with_error(message: str, status: int) -> NoReturn:
    print_error(message)
    sys.exit(status)
