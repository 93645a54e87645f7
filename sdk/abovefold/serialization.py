"""The public types to and from JSON, for JSON-RPC, ``--json`` and user exports."""

import reprlib
from collections.abc import Iterable
from dataclasses import MISSING, fields
from datetime import datetime, timedelta
from typing import Any, Union, get_args, get_origin

import numpy as np

from abovefold.errors import InputError
from abovefold.types import (
    AddResult,
    Article,
    Event,
    HistoryEntry,
    Info,
    ModelInfo,
    Mute,
    Reason,
    Recommendation,
    StoreInfo,
)
from abovefold.utils.time_parsing import parse_duration, parse_time
from abovefold.utils.validation import validate_number, validate_string

JSON_KEYS: dict[type, tuple[str, ...]] = {
    AddResult: ("added", "updated", "skipped"),
    Article: ("id", "title", "abstract", "category", "source", "url", "published"),
    Event: ("user_id", "article_id", "kind", "at"),
    HistoryEntry: ("article", "kind", "at"),
    Info: ("versions", "provider", "threads", "model", "store"),
    ModelInfo: ("path", "format", "bytes", "arch", "encoder"),
    Mute: ("kind", "value", "until"),
    Reason: ("kind", "gain", "article", "interest", "text"),
    Recommendation: ("score", "copies", "reasons"),  # after its article's keys
    StoreInfo: ("path", "format", "bytes", "articles", "readers", "events"),
}
"""The public keys of each type. Each is also the name of a public attribute."""

_MAX_DURATION_SECONDS = 1e12


def to_json(value: object) -> Any:
    """Convert ``value`` to JSON-compatible data. Times become ISO 8601 strings."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    members = {key: to_json(getattr(value, key)) for key in JSON_KEYS[type(value)]}
    if isinstance(value, Recommendation):
        return to_json(value.article) | members
    return members


def from_json(value: Any, type_hint: Any, name: str) -> Any:
    """Convert ``value`` for the parameter ``name``. The API itself rejects a wrong type."""
    if value is None:
        return None
    expected_type = get_args(type_hint)[0] if get_origin(type_hint) is Union else type_hint
    if expected_type is datetime:
        return parse_time(validate_string(value, name).strip())
    if expected_type is timedelta:
        if isinstance(value, str):
            return parse_duration(value)
        return timedelta(seconds=validate_number(value, name, max_value=_MAX_DURATION_SECONDS))
    if get_origin(expected_type) is Iterable and isinstance(value, list):
        [item_type] = get_args(expected_type)
        return [from_json(item, item_type, name) for item in value]
    if expected_type in (Article, Event):
        return _parse_object(value, expected_type, name)
    return value


def _parse_object(value: object, object_type: type[Any], name: str) -> object:
    if not isinstance(value, dict):
        raise InputError(f"{name} must contain objects, not {reprlib.repr(value)}")
    keys = JSON_KEYS[object_type]
    if unknown_keys := value.keys() - keys:
        unknown_key = reprlib.repr(min(unknown_keys))
        raise InputError(f"{name} have no field {unknown_key}, only {', '.join(keys)}")
    arguments = {}
    for field in fields(object_type):
        if field.name in value:
            arguments[field.name] = from_json(value[field.name], field.type, field.name)
        elif field.default is MISSING and field.default_factory is MISSING:
            raise InputError(f"one of {name} has no {field.name}")
    return object_type(**arguments)
