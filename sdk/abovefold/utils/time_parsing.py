"""Parsers for dates and durations. An ambiguous date is an error, never a guess."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dateutil import parser

from abovefold.errors import InputError

_FORMAT_HINT = "write it like 2027-01-31T09:30:00Z"
_MAX_LENGTH = 100
# In s, ms, µs or ns, and before 2033: a number that starts with 20 may be a date such as 20270131.
_UNIX_TIME = re.compile(r"(\d{9}$|1\d{9})(\d{3}|\d{6}|\d{9})?(\.\d+)?")
_YEAR_FIRST = re.compile(r"\W*\d{4}")
_NUMERIC_DATE = re.compile(r"(?<![\d:])(\d{1,2})([-/. ])(\d{1,2})\2\d{2,4}(?![\d:])")
_BARE_NUMBER = re.compile(r"[\d.,]{1,7}|\d{5}[.,]\d+")  # a year, or a spreadsheet's day count
# The zone names of RFC 822, which feeds use.
_HOURS_WEST = {"EST": 5, "EDT": 4, "CST": 6, "CDT": 5, "MST": 7, "MDT": 6, "PST": 8, "PDT": 7}
_ZONE_OFFSETS = {name: -3600 * hours for name, hours in _HOURS_WEST.items()}
# They differ in year, month and day, so parsing with both reveals a missing component.
_DEFAULT_DATES = datetime(2000, 1, 1), datetime(2004, 3, 2)  # noqa: DTZ001
_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)")
_HOURS_PER_UNIT = {
    "minutes": 1 / 60,
    "hours": 1,
    "days": 24,
    "weeks": 168,
    "months": 720,
    "years": 8760,
}


class DateInterpretations(NamedTuple):
    """A date under each order of day and month. ``None`` marks an impossible order."""

    month_first: datetime | None
    day_first: datetime | None


def parse_duration(text: str) -> timedelta:
    """Parse a number followed by a unique prefix of a unit, such as ``30d`` or ``45min``."""
    if match := _DURATION.fullmatch(text.strip().lower()):
        amount, prefix = match.groups()
        units = [unit for unit in _HOURS_PER_UNIT if unit.startswith(prefix)]
        if len(units) == 1:
            return timedelta(hours=float(amount) * _HOURS_PER_UNIT[units[0]])
    raise InputError(
        f"{text[:_MAX_LENGTH]!r} is not a duration; write it like 45min, 12h, 30d, 2w, 6mo or 1y"
    )


def parse_time(text: str) -> datetime:
    """Parse one date. The result is naive if ``text`` has no time zone."""
    month_first, day_first = parse_interpretations(text)
    if month_first and day_first and month_first != day_first:
        raise _make_ambiguity_error(text)
    time = month_first or day_first
    if time is None:
        raise _make_incomplete_error(text)
    return time


def parse_interpretations(text: str) -> DateInterpretations:
    """Parse ``text`` as both month-first and day-first."""
    if unix_time := _UNIX_TIME.fullmatch(text):
        seconds, subsecond_digits, decimals = unix_time.groups("")
        fraction = subsecond_digits or decimals.lstrip(".")
        time = datetime.fromtimestamp(float(f"{seconds}.{fraction}"), UTC)
        return DateInterpretations(time, time)
    with suppress(ValueError):
        time = datetime.fromisoformat(text)
        return DateInterpretations(time, time)
    month_first = _parse_with_dateutil(text, day_first=False)
    numeric_date = _NUMERIC_DATE.search(text)
    if not numeric_date or _YEAR_FIRST.match(text):
        return DateInterpretations(month_first, month_first)
    day_first = _parse_with_dateutil(text, day_first=True)
    # dateutil swaps day and month when it must, so check which order it used.
    first = int(numeric_date[1])
    second = int(numeric_date[3])
    parsed_orders = (month_first.month, month_first.day), (day_first.day, day_first.month)
    if (first, second) not in parsed_orders:
        raise _make_ambiguity_error(text)
    return DateInterpretations(
        month_first if first <= 12 else None, day_first if second <= 12 else None
    )


def _parse_with_dateutil(text: str, *, day_first: bool) -> datetime:
    if len(text) > _MAX_LENGTH or _BARE_NUMBER.fullmatch(text):
        raise _make_incomplete_error(text)
    # dateutil reads GMT+2 as POSIX does: two hours west.
    normalized = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            first, second = (
                parser.parse(normalized, default=default, dayfirst=day_first, tzinfos=_ZONE_OFFSETS)
                for default in _DEFAULT_DATES
            )
    except parser.UnknownTimezoneWarning:
        raise InputError(f"the time zone of {text!r} is not known; {_FORMAT_HINT}") from None
    except ValueError, ArithmeticError:
        raise _make_incomplete_error(text) from None
    if first.date() != second.date():
        raise _make_incomplete_error(text)
    return first


def _make_incomplete_error(text: str) -> InputError:
    return InputError(f"{text[:_MAX_LENGTH]!r} is not a full date; {_FORMAT_HINT}")


def _make_ambiguity_error(text: str) -> InputError:
    return InputError(f"the order of day and month in {text!r} is ambiguous; {_FORMAT_HINT}")
