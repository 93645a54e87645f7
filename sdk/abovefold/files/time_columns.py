"""Parsing a table's column of dates."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from abovefold.errors import InputError
from abovefold.files.text_io import make_line_error
from abovefold.utils.time_parsing import DateInterpretations, parse_interpretations, parse_time


def parse_time_column(path: Path, texts: Mapping[int, str]) -> dict[int, datetime]:
    """Parse ``texts``, keyed by line number. A date such as 31/01/2027 sets the order for all."""
    interpretations: dict[str, DateInterpretations] = {}
    times = {}
    line_number = 0
    try:
        for line_number, text in texts.items():  # noqa: B007  (the error names the line)
            if text not in interpretations:
                interpretations[text] = parse_interpretations(text)
        can_be_month_first = all(parsed.month_first for parsed in interpretations.values())
        can_be_day_first = all(parsed.day_first for parsed in interpretations.values())
        for line_number, text in texts.items():
            month_first, day_first = interpretations[text]
            time = None
            if can_be_month_first != can_be_day_first:
                time = month_first if can_be_month_first else day_first
            elif month_first == day_first:
                time = month_first
            times[line_number] = time or parse_time(text)
    except InputError as error:
        raise make_line_error(path, line_number, error) from None
    return times
