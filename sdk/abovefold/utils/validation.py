"""Argument validators. Each returns the value, or raises ``InputError`` that names ``name``."""

import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from numbers import Integral, Real
from pathlib import Path

from abovefold.errors import InputError

MAX_ID_LENGTH = 4096
MAX_TEXT_LENGTH = 1_000_000


def validate_string(value: object, name: str, *, max_length: int = MAX_TEXT_LENGTH) -> str:
    if not isinstance(value, str):
        raise _make_error(name, "a string", value)
    if len(value) > max_length:
        raise InputError(f"{name} has {len(value):,} characters; the limit is {max_length:,}")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(f"{name} contains a lone surrogate, which is not valid Unicode") from None
    return value


def validate_identifier(value: object, name: str) -> str:
    """Accept a string that is not blank and has at most ``MAX_ID_LENGTH`` characters."""
    identifier = validate_string(value, name, max_length=MAX_ID_LENGTH)
    if not identifier.strip():
        raise InputError(f"{name} is empty")
    return identifier


def validate_choice[T](value: T, name: str, choices: Sequence[T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise _make_error(name, f"one of {', '.join(map(str, choices))}", value)
    return value


def validate_integer(value: object, name: str, *, min_value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < min_value:
        raise _make_error(name, f"an integer, {min_value} or more", value)
    return int(value)


def validate_number(value: object, name: str, *, max_value: float) -> float:
    """Accept a real number from 0 to ``max_value``. NaN is rejected."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or value < 0
        or not value <= max_value
    ):
        raise _make_error(name, f"a number from 0 to {max_value:g}", value)
    return float(value)


def validate_datetime(value: object, name: str) -> datetime:
    """Return ``value`` converted to UTC. A naive datetime is local time."""
    if not isinstance(value, datetime):
        raise _make_error(name, "a datetime", value)
    try:
        return value.astimezone(UTC)
    except OverflowError, OSError, ValueError:
        raise InputError(f"{name} is out of range: {value!r}") from None


def validate_duration(value: object, name: str) -> timedelta:
    if not isinstance(value, timedelta) or value < timedelta(0):
        raise _make_error(name, "a timedelta, zero or more", value)
    return value


def validate_path(value: object, name: str) -> Path:
    """Return ``value`` as a path, with a leading ``~`` expanded."""
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in str(value):
        raise _make_error(name, "a path", value)
    path = validate_string(os.fspath(value), name)
    # Path.expanduser would raise on a name such as ~$lock.csv.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def validate_list[T](values: object, item_type: type[T], name: str) -> list[T]:
    """Accept an iterable of ``item_type``. A string is rejected, since it yields characters."""
    requirement = f"{name} must be a list of {item_type.__name__}"
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{requirement}, not one {type(values).__name__}")
    items = list(values)
    for item in items:
        if not isinstance(item, item_type):
            raise InputError(f"{requirement}, but it contains {reprlib.repr(item)}")
    return items


def validate_progress_callback(progress: object) -> None:
    if progress is not None and not callable(progress):
        raise _make_error("progress", "a function that takes (done, total)", progress)


def _make_error(name: str, requirement: str, value: object) -> InputError:
    return InputError(f"{name} must be {requirement}, not {reprlib.repr(value)}")
