"""Reading JSON Lines, or one JSON array, as records with line numbers."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from abovefold.errors import InputError
from abovefold.files.text_io import make_line_error, read_lines

_NEXT_VALUE = re.compile(r"\S")
_NEXT_ARRAY_ITEM = re.compile(r"[^\s,]")


def read_json_records(path: Path) -> Iterator[tuple[int, object]]:
    """Yield each record with its line number. Numbers stay strings, so ids keep every digit."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: "")
    text = "".join(read_lines(path))
    array_start = re.match(r"\s*\[", text)
    next_record = _NEXT_ARRAY_ITEM if array_start else _NEXT_VALUE
    offset = array_start.end() if array_start else 0
    line_number = 1
    counted_offset = 0
    while token := next_record.search(text, offset):
        line_number += text.count("\n", counted_offset, token.start())
        counted_offset = token.start()
        if array_start and token[0] == "]" and not text[token.end() :].strip():
            return
        try:
            record, offset = decoder.raw_decode(text, token.start())
        except ValueError, RecursionError:
            raise make_line_error(path, line_number, "it is not valid JSON") from None
        yield line_number, record
    if array_start:
        raise InputError(f"{path} is truncated: its array is never closed")
