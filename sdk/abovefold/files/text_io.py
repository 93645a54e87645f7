"""Reading files, with errors that name the file and the line."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from abovefold.errors import InputError

MAX_LINE_LENGTH = 10_000_000


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a UTF-8 file, with newlines normalized to LF."""
    with translate_read_errors(path), path.open(encoding="utf-8-sig") as file:
        for line_number in itertools.count(1):
            line = file.readline(MAX_LINE_LENGTH + 1)
            if not line:
                return
            if len(line) > MAX_LINE_LENGTH:
                cause = f"it is over {MAX_LINE_LENGTH:,} characters long"
                raise make_line_error(path, line_number, cause)
            yield line


def read_prefix(path: Path, max_bytes: int) -> bytes:
    with translate_read_errors(path), path.open("rb") as file:
        return file.read(max_bytes)


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Re-raise decoding and I/O errors as ``InputError``."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


@contextmanager
def report_errors_as(actual_path: Path | str, display_name: Path | str) -> Iterator[None]:
    """Replace a temporary path with the name that the user knows, in any ``InputError``."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).replace(str(actual_path), str(display_name))) from error


def make_line_error(path: Path, line_number: int, cause: object) -> InputError:
    unit = "row" if path.suffix.lower() == ".parquet" else "line"
    return InputError(f"{path}, {unit} {line_number}: {cause}")
