"""Reading RSS, RDF, Atom and JSON Feed."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import fastfeedparser

from abovefold.errors import InputError, summarize_error
from abovefold.files import limits
from abovefold.files.feed_entries import build_article, compute_entry_id, resolve_web_url
from abovefold.files.html_text import extract_text
from abovefold.files.xml_repair import repair_feed_xml
from abovefold.types import Article
from abovefold.utils.validation import validate_datetime, validate_identifier

type _Fields = dict[str, Any]

_JSON_FEED_KEYS = ("title", "home_page_url", "feed_url")
_JSON_ITEM_KEYS = (
    "id",
    "url",
    "title",
    "summary",
    "content_html",
    "content_text",
    "date_published",
    "date_modified",
)
_XML_DECLARATION = re.compile(r"^\W*<\?xml[^<>]*>")


def read_feed(content: bytes | str, url: str | None = None) -> list[Article]:
    """Return a feed's entries. Their ids depend on ``url``, or else on the feed's own address."""
    if isinstance(content, str):  # already decoded, so its declared encoding does not apply
        content = _XML_DECLARATION.sub("", content[: limits.MAX_BYTES + 1]).encode(errors="replace")
    if not isinstance(content, bytes):
        raise InputError(f"content must be bytes or a string, not {type(content).__name__}")
    content = _sanitize_feed(content.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n"))
    # Parsed twice: with content, the parser derives summaries from it, including style sheets.
    summaries = _parse_feed(content, include_content=False)["entries"]
    parsed = _parse_feed(content, include_content=True)
    feed = parsed["feed"]
    entries = parsed["entries"]
    article_ids = _compute_article_ids(feed, entries, url)
    site_url = resolve_web_url(feed.get("link"), url or "") or url
    return [
        build_article(
            article_id,
            title=entry.get("title"),
            texts=_extract_texts(summary.get("description"), entry.get("content", ())),
            link=entry.get("link"),
            site_url=site_url,
            source=feed.get("title"),
            category=next((tag.get("term") for tag in entry.get("tags", ())), None),
            published=_parse_entry_date(entry),
        )
        for article_id, entry, summary in zip(article_ids, entries, summaries, strict=True)
    ]


def _sanitize_feed(content: bytes) -> bytes:
    if not content:
        raise InputError("the feed is empty")
    if content.startswith((b"{", b"[")):
        limits.check_json(content)
        return _sanitize_json_feed(content)
    limits.check_xml(content)
    return repair_feed_xml(content)


def _sanitize_json_feed(content: bytes) -> bytes:
    """The parser reports invalid JSON as invalid XML, and assumes every field's type."""
    try:
        feed = json.loads(content, parse_int=str, parse_float=str)
    except ValueError as error:
        raise InputError(f"its JSON is truncated or invalid ({error})") from None
    items = feed.get("items") if isinstance(feed, dict) else None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError('it is JSON, but not a JSON Feed: it has no list of "items"')
    sanitized_items = []
    for item in items:
        tags = item["tags"][:1] if isinstance(item.get("tags"), list) else []
        sanitized_items.append(_select_strings(item, _JSON_ITEM_KEYS) | {"tags": tags})
    return json.dumps(_select_strings(feed, _JSON_FEED_KEYS) | {"items": sanitized_items}).encode()


def _select_strings(fields: _Fields, keys: tuple[str, ...]) -> _Fields:
    return {key: fields[key] for key in keys if isinstance(fields.get(key), str)}


def _parse_feed(content: bytes, *, include_content: bool) -> _Fields:
    try:
        # Always bytes: the parser would fetch a string that looks like a URL.
        parsed: _Fields = fastfeedparser.parse(
            content, include_content=include_content, include_media=False, include_enclosures=False
        )
    except Exception as error:  # it documents ValueError, and raises others too
        raise InputError(f"it is not a valid feed ({summarize_error(error)[:120]})") from error
    return parsed


def _compute_article_ids(feed: _Fields, entries: list[_Fields], url: str | None) -> list[str]:
    """Return ids that survive edits and differ between feeds. Stores contain them."""
    feed_identity: list[object]
    if url is None:
        links = feed.get("links", ())
        self_links = [link.get("href") for link in links if link.get("rel") == "self"]
        feed_identity = [*self_links[:1], feed.get("id")]
        has_address = any(feed_identity)
        # One site may have many feeds, so its link alone does not identify one.
        feed_identity += [feed.get("link"), None if has_address else feed.get("title")]
    else:
        feed_identity = [validate_identifier(url, "url")]
        has_address = True

    # A feed with no address may collide with another whose guids are also 1, 2 and 3.
    entry_hashes = [_hash_entry(entry, trust_guid=has_address) for entry in entries]
    hash_counts = Counter(entry_hashes)
    occurrences = Counter[str]()
    article_ids = []
    for entry_hash, entry in zip(entry_hashes, entries, strict=True):
        if hash_counts[entry_hash] > 1:
            entry_hash = compute_entry_id(entry_hash, _get_title_and_date(entry))
        occurrences[entry_hash] += 1
        entry_key = f"{entry_hash} {occurrences[entry_hash]}"
        article_ids.append(compute_entry_id(feed_identity, entry_key))
    return article_ids


def _hash_entry(entry: _Fields, *, trust_guid: bool) -> str:
    guid = entry.get("id")
    if guid and trust_guid:
        return compute_entry_id(guid, None)
    return compute_entry_id(guid, entry.get("link") or _get_title_and_date(entry))


def _get_title_and_date(entry: _Fields) -> list[object]:
    return [entry.get("title") or entry.get("description"), entry.get("published")]


def _extract_texts(summary: object, contents: list[_Fields]) -> Iterator[str]:
    """Lazily yield the candidates for an abstract, in order of preference."""
    plain_texts = [part["value"] for part in contents if part["type"] in ("text", "text/plain")]
    # The parser also returns a JSON Feed's plain content as its summary, truncated.
    if not (plain_texts and str(plain_texts[0]).startswith(str(summary).strip())):
        yield extract_text(summary)
    for part in contents:
        yield extract_text(part["value"], is_plain_text=bool(plain_texts))


def _parse_entry_date(entry: _Fields) -> datetime | None:
    text = entry.get("published") or entry.get("updated") or ""
    try:
        return validate_datetime(datetime.fromisoformat(text), "a date")
    except ValueError:
        return None
