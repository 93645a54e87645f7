"""Atomic replacement of files and directories."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from abovefold.errors import InputError
from abovefold.utils.validation import validate_path


@contextmanager
def write_directory_atomically(
    output_directory: Path, check_replaceable: Callable[[Path], None]
) -> Iterator[Path]:
    """Yield an empty directory that replaces ``output_directory`` if the block succeeds.

    ``check_replaceable`` raises if the existing contents of its argument must be kept.
    """
    output_directory = output_directory.resolve()
    check_replaceable(output_directory)
    with _create_temporary_sibling(output_directory) as temporary_directory:
        new_directory = Path(temporary_directory, "new")
        old_directory = Path(temporary_directory, "old")
        new_directory.mkdir()
        yield new_directory
        check_replaceable(output_directory)  # again, since the block may have run for hours
        output_directory.parent.mkdir(parents=True, exist_ok=True)
        for path in (*new_directory.iterdir(), new_directory):
            fsync_path(path)
        try:
            if output_directory.exists():
                output_directory.rename(old_directory)
            new_directory.rename(output_directory)
            fsync_path(output_directory.parent)
        finally:
            if old_directory.exists() and not output_directory.exists():
                old_directory.rename(output_directory)


@contextmanager
def write_file_atomically(
    output_path: Path, description: str, is_replaceable: Callable[[Path], bool]
) -> Iterator[Path]:
    """Yield a temporary path that replaces ``output_path`` if the block succeeds.

    Raises:
        InputError: ``output_path`` exists and fails ``is_replaceable``. The message says that it
            is not ``description``.
    """
    output_path = validate_path(output_path, "the output path").resolve()
    if output_path.exists() and not (output_path.is_file() and is_replaceable(output_path)):
        raise InputError(f"{output_path} exists and is not {description}: choose another name")
    with _create_temporary_sibling(output_path) as temporary_directory:
        temporary_path = Path(temporary_directory, "new")
        yield temporary_path
        output_path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(temporary_path, output_path)


def write_file_with_suffix(output_path: Path, *suffixes: str) -> AbstractContextManager[Path]:
    """As ``write_file_atomically``, replacing any existing file with one of ``suffixes``."""
    return write_file_atomically(
        output_path, f"a {suffixes[0]} file", lambda path: path.suffix.lower() in suffixes
    )


def replace_file(source: Path, destination: Path) -> None:
    """Rename ``source`` to ``destination``, and flush both its contents and the rename to disk."""
    fsync_path(source)
    source.replace(destination)
    fsync_path(destination.parent)


def fsync_path(path: Path) -> None:
    """Flush a file's contents, or a directory's entries, to disk."""
    if os.name == "nt" and not path.is_file():
        return  # Windows cannot open a directory
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _create_temporary_sibling(path: Path) -> tempfile.TemporaryDirectory[str]:
    """Use the nearest existing ancestor of ``path``, since a rename cannot cross file systems."""
    ancestor = next(parent for parent in path.parents if parent.exists())
    try:
        return tempfile.TemporaryDirectory(prefix=".abovefold-", dir=ancestor)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
