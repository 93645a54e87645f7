"""Support for the commands that import the trainer or the exporter when they run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

from abovefold.cli.terminal import sanitize_text


@contextmanager
def require_train_extra() -> Iterator[None]:
    """Log progress, and turn a missing dependency into an error that names the extra."""
    try:
        with log_progress_to_stderr():
            yield
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f'this command needs {error.name}, from the train extra: pip install ".[train]" '
            "in abovefold's directory"
        ) from error


@contextmanager
def log_progress_to_stderr() -> Iterator[None]:
    """Print the trainer's and the exporter's log messages on stderr."""
    handler = _StderrHandler()
    loggers = [logging.getLogger(name) for name in ("abovefold_trainer", "abovefold_export")]
    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(sanitize_text(record.getMessage()), err=True)
