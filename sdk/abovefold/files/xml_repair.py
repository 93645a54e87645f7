"""Recovery from malformed feed XML, and normalization of what the feed parser would lose."""

import html
import html.entities
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from abovefold.errors import InputError
from abovefold.files import limits

type _Element = Any

_ROOT_START_TAG = re.compile(rb"<(?:\w+:)?(?:rss|feed|rdf)[\s>]", re.I)
_ROOT_END_TAG = re.compile(rb"</(?:\w+:)?(?:rss|feed|rdf)\s*>|<(?:rss|feed)\b[^<>]*/>", re.I)
# These two have one group, so split() alternates between other text and matches.
_CDATA_OR_COMMENT = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))", re.S)
_TEXT_TAG = re.compile(rb"(</?(?:title|description|content:encoded)>)")
_NON_NUMERIC_REFERENCE = re.compile(rb"&(?!#\d+;|#x[0-9a-fA-F]+;)(\w+;)?")
_ENTRY_START_TAG = re.compile(rb"<(?:item|entry)[\s>]")
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_MEDIA_NAMESPACE = "{http://search.yahoo.com/mrss/}"


def repair_feed_xml(content: bytes) -> bytes:
    """Return well-formed XML with all of the entries in ``content``, or raise ``InputError``."""
    without_nulls = content.replace(b"\0", b"")  # in case it is UTF-16
    if _ROOT_START_TAG.search(without_nulls) and not _ROOT_END_TAG.search(without_nulls):
        raise InputError("the feed is truncated: its root element is never closed")
    root, syntax_error = _parse_leniently(content)
    is_wide_encoding = b"\0" in content[:4]
    if syntax_error and not is_wide_encoding:
        content = _escape_invalid_markup(content)
        root, syntax_error = _parse_leniently(content)
    if root is None:
        return content  # the feed parser may find its start, or else reports its type
    # The parser stops at its depth limit, and would silently drop the rest.
    if root.xpath(f"boolean({'/*' * (limits.MAX_DEPTH + 1)})"):
        raise limits.make_depth_error()
    entries = list(root.iter("{*}item", "{*}entry"))
    if syntax_error and len(entries) < _count_entry_tags(content):
        raise InputError(f"its XML is malformed, and entries would be lost ({syntax_error})")
    etree.strip_elements(root, etree.Entity, with_tail=False)
    for entry in entries:
        parent = entry.getparent()
        if parent is not None and _get_local_name(parent) in ("item", "entry"):
            parent.addnext(entry)  # the previous entry was never closed
        _normalize_entry(entry)
    repaired: bytes = etree.tostring(root, encoding="utf-8")
    return repaired


def _parse_leniently(content: bytes) -> tuple[_Element | None, str]:
    """Return the recoverable tree, and the first syntax error or ""."""
    parser = etree.XMLParser(recover=True, resolve_entities=False, huge_tree=True)
    root = None
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(content, parser)
    errors = (f"line {error.line}: {error.message.strip()}" for error in parser.error_log)
    return root, next(errors, "")


def _count_entry_tags(content: bytes) -> int:
    markup_parts = _CDATA_OR_COMMENT.split(content)[::2]
    return sum(len(_ENTRY_START_TAG.findall(part)) for part in markup_parts)


def _escape_invalid_markup(content: bytes) -> bytes:
    parts = _CDATA_OR_COMMENT.split(content.translate(None, _CONTROL_BYTES))
    for index in range(0, len(parts), 2):
        # After one error the parser drops every named entity, so make them all numeric.
        markup = _NON_NUMERIC_REFERENCE.sub(_to_numeric_references, parts[index])
        parts[index] = _escape_embedded_html(markup)
    return b"".join(parts)


def _to_numeric_references(match: re.Match[bytes]) -> bytes:
    name = (match[1] or b"").decode()
    characters = html.entities.html5.get(name) or f"&{name}"
    return "".join(f"&#{ord(character)};" for character in characters).encode()


def _escape_embedded_html(markup: bytes) -> bytes:
    """Escape "<" between the start and end tags of each text element."""
    parts = _TEXT_TAG.split(markup)
    for index in range(2, len(parts) - 1, 2):
        start_tag = parts[index - 1]
        if parts[index + 1] == b"</" + start_tag[1:]:
            parts[index] = parts[index].replace(b"<", b"&#60;")
    return b"".join(parts)


def _normalize_entry(entry: _Element) -> None:
    for element in entry.iterchildren(etree.Element):
        name = _get_local_name(element)
        text = (element.text or "").strip()
        if name in ("title", "summary", "description") and len(element):
            children = (etree.tostring(child, encoding="unicode") for child in element)
            element.text = "".join([html.escape(element.text or ""), *children])
            del element[:]
        elif name in ("title", "summary") and element.get("type") == "text":
            element.text = text.replace("<", "&lt;")
        elif name == "guid" and text and not text.startswith("http"):
            element.text = f"guid:{text}"  # or the parser reads a guid such as 12 as a date
        elif name == "pubDate":
            element.text = re.sub(r"(?<= [+-]\d\d):(?=\d\d$)", "", text)
        elif name == "link" and element.base and element.get("href"):
            with suppress(ValueError):
                element.set("href", urljoin(element.base, element.get("href")))
    video_description = entry.findtext(f"{_MEDIA_NAMESPACE}group/{_MEDIA_NAMESPACE}description")
    if video_description:
        summary_tag = entry.tag.replace("entry", "summary").replace("item", "description")
        etree.SubElement(entry, summary_tag).text = video_description


def _get_local_name(element: _Element) -> str:
    return str(element.tag).rpartition("}")[2]
