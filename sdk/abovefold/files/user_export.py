"""The JSON Lines format for one user's data. docs/files.md describes it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from abovefold.errors import InputError
from abovefold.files.json_records import read_json_records
from abovefold.files.text_io import make_line_error
from abovefold.serialization import JSON_KEYS, to_json
from abovefold.types import EVENT_KINDS, Article, HistoryEntry, Mute
from abovefold.utils.atomic_write import write_file_atomically
from abovefold.utils.time_parsing import parse_time
from abovefold.utils.validation import (
    validate_choice,
    validate_datetime,
    validate_identifier,
    validate_string,
)

FORMAT_VERSION = 1

_RECORD_TYPES = ("reader", "article", "event", "mute", "interest")
_MAX_COUNT_DIGITS = 18

type _Record = dict[str, Any]


@dataclass(frozen=True)
class UserData:
    user_id: str
    history: list[HistoryEntry]
    mutes: list[Mute]
    interests: list[str]


def write_user_export(data: UserData, path: Path) -> None:
    """Write ``data`` with mode 0600. Only an earlier export of the same user is replaced."""

    def is_same_user(existing_path: Path) -> bool:
        try:
            user_id, _ = _read_header(existing_path, read_json_records(existing_path))
        except InputError:
            return False
        return user_id == data.user_id

    records = list(_build_records(data))
    header = {
        "type": "reader",
        "format": FORMAT_VERSION,
        "user_id": data.user_id,
        "records": len(records),
    }
    description = f"an export of {data.user_id!r}"
    with write_file_atomically(path, description, is_same_user) as temporary_path:
        temporary_path.touch(0o600)
        with temporary_path.open("w", encoding="utf-8", newline="\n") as file:
            for record in (header, *records):
                file.write(json.dumps(record, ensure_ascii=False) + "\n")


def read_user_export(path: Path) -> UserData:
    """Read an export, or raise ``InputError`` that names the line and the cause."""
    records = read_json_records(path)
    user_id, expected_count = _read_header(path, records)
    data = UserData(user_id, history=[], mutes=[], interests=[])
    article_by_id: dict[str, Article] = {}
    actual_count = 0
    for line_number, record in records:
        actual_count += 1
        try:
            _parse_record(_normalize_record(record), data, article_by_id)
        except KeyError as error:
            raise make_line_error(path, line_number, f"it has no {error.args[0]}") from None
        except InputError as error:
            raise make_line_error(path, line_number, error) from None
    if actual_count < expected_count:
        raise InputError(
            f"{path} is truncated: it has {actual_count:,} of the {expected_count:,} records that "
            'its first line declares. If you deleted some, delete "records" from that line too'
        )
    return data


def _build_records(data: UserData) -> Iterator[_Record]:
    for text in data.interests:
        yield {"type": "interest", "text": text}
    for mute in data.mutes:
        yield {"type": "mute", **to_json(mute)}
    for article in {entry.article.id: entry.article for entry in data.history}.values():
        yield {"type": "article", **to_json(article)}
    for entry in data.history:
        at = to_json(entry.at)
        yield {"type": "event", "article_id": entry.article.id, "kind": entry.kind, "at": at}


def _read_header(path: Path, records: Iterator[tuple[int, object]]) -> tuple[str, int]:
    """Consume the first record. Return the user id, and the declared record count or zero."""
    line_number, first_record = next(records, (1, None))
    header = _normalize_record(first_record) if isinstance(first_record, dict) else {}
    if header.get("type") != "reader":
        raise InputError(f"{path} is not a user export: write one with `abovefold export-reader`")
    version = _parse_count(header.get("format"))
    if not version:
        raise make_line_error(path, line_number, f"its format is {header.get('format')!r}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this abovefold reads format {FORMAT_VERSION}: "
            "upgrade abovefold"
        )
    try:
        user_id = validate_identifier(header.get("user_id"), "user_id")
    except InputError as error:
        raise make_line_error(path, line_number, error) from None
    return user_id, _parse_count(header.get("records"))


def _parse_count(value: object) -> int:
    """Return ``value`` as a non-negative integer, or zero if it is not one."""
    text = str(value)
    return int(text) if text.isdecimal() and len(text) <= _MAX_COUNT_DIGITS else 0


def _parse_record(record: _Record, data: UserData, article_by_id: dict[str, Article]) -> None:
    """Add ``record`` to ``data``, or to ``article_by_id`` if it is an article."""
    match validate_choice(record["type"], "type", _RECORD_TYPES):
        case "article":
            fields: _Record = {key: record.get(key) for key in JSON_KEYS[Article]}
            fields["published"] = _parse_optional_time(record, "published")
            article = Article(**fields)
            article_by_id[article.id] = article
        case "event":
            article_id = validate_identifier(record["article_id"], "article_id")
            if article_id not in article_by_id:
                raise InputError(f"no earlier line defines the article {article_id!r}")
            at = validate_datetime(_parse_optional_time(record, "at"), "at")
            kind = validate_choice(record["kind"], "kind", EVENT_KINDS)
            data.history.append(HistoryEntry(article_by_id[article_id], kind, at))
        case "mute":
            until = _parse_optional_time(record, "until")
            data.mutes.append(Mute(record["kind"], record["value"], until))
        case "interest":
            data.interests.append(validate_identifier(record["text"], "text"))
        case "reader":
            raise InputError("a second user begins here, and a file must contain one")


def _normalize_record(record: object) -> _Record:
    """Lowercase the keys, and the values of "type" and "kind"."""
    if not isinstance(record, dict):
        raise InputError("expected a JSON object")
    normalized = {key.strip().lower(): value for key, value in record.items()}
    for key in ("type", "kind"):
        if isinstance(normalized.get(key), str):
            normalized[key] = normalized[key].lower()
    return normalized


def _parse_optional_time(record: _Record, key: str) -> datetime | None:
    value = record.get(key)
    return parse_time(validate_string(value, key).strip()) if value else None
