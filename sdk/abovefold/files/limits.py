"""Size limits for feeds and JSON-RPC messages, checked before a parser allocates memory."""

import re

import numpy as np

from abovefold.errors import InputError

MAX_BYTES = 32_000_000
MAX_DEPTH = 256
_MAX_XML_DELIMITERS = 2_000_000
_MAX_JSON_DELIMITERS = 3_000_000
_MAX_ATTRIBUTES = 256

_ATTRIBUTE = rb"""\s*+[^\s<>=]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')"""
_TAG_OVER_ATTRIBUTE_LIMIT = re.compile(rb"<[^\s<>]++(?:%s){%d}" % (_ATTRIBUTE, _MAX_ATTRIBUTES + 1))
_DEPTH_DELTA_BY_BYTE = np.zeros(256, np.int8)
_DEPTH_DELTA_BY_BYTE[list(b"[{")] = 1
_DEPTH_DELTA_BY_BYTE[list(b"]}")] = -1
_NON_BRACKET_BYTES = bytes(np.flatnonzero(_DEPTH_DELTA_BY_BYTE == 0).tolist())


def check_json(content: bytes) -> None:
    """Raise ``InputError`` if ``content`` is too large or too deeply nested."""
    _check_size(content, b',"[{', _MAX_JSON_DELIMITERS, "commas, quotes and brackets")
    without_escapes = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = b"".join(without_escapes.split(b'"')[::2])
    brackets = np.frombuffer(outside_strings.translate(None, _NON_BRACKET_BYTES), np.uint8)
    if _DEPTH_DELTA_BY_BYTE[brackets].cumsum().max(initial=0) > MAX_DEPTH:
        raise make_depth_error()


def check_xml(content: bytes) -> None:
    """Raise ``InputError`` if ``content`` is too large, or a tag has too many attributes."""
    _check_size(content, b"<=&", _MAX_XML_DELIMITERS, "tags, attributes and entities")
    if _TAG_OVER_ATTRIBUTE_LIMIT.search(content):  # libxml2 is quadratic in a tag's attributes
        raise InputError(f"one of its tags is over the limit of {_MAX_ATTRIBUTES} attributes")


def make_depth_error() -> InputError:
    return InputError(f"it is nested past the limit of {MAX_DEPTH} levels")


def _check_size(content: bytes, delimiters: bytes, max_count: int, description: str) -> None:
    if len(content) > MAX_BYTES:
        raise InputError(f"it is over the limit of {MAX_BYTES // 1_000_000} MB")
    if sum(map(content.count, delimiters)) > max_count:
        raise InputError(f"it is over the limit of {max_count:,} {description}")
