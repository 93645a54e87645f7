"""Converting a feed entry to an article, for feed files and the ``reader`` plug-in."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime
from urllib.parse import urljoin, urlsplit

from abovefold.files.html_text import extract_text
from abovefold.types import Article
from abovefold.utils.validation import MAX_ID_LENGTH, validate_string


def compute_entry_id(*parts: object) -> str:
    """Return a short hash of ``parts``. Stores contain these ids, so the function never changes."""
    serialized = json.dumps(parts, default=str).encode()
    return hashlib.blake2b(serialized, digest_size=8).hexdigest()


def build_article(
    article_id: str,
    *,
    title: object,
    texts: Iterable[str],
    link: object,
    site_url: object,
    source: object,
    category: object = None,
    published: datetime | None,
) -> Article:
    """Build an article from untrusted fields. The first non-empty of ``texts`` is its abstract."""
    base_url = resolve_web_url(site_url)
    url = resolve_web_url(link, base_url)
    abstract = next(filter(None, texts), "")
    title_text = extract_text(title)
    if not title_text and not abstract:
        title_text = url or "Untitled"
    return Article(
        article_id,
        title_text,
        abstract,
        category=extract_text(category) or None,
        source=extract_text(source) or urlsplit(base_url or url).hostname,
        url=url or None,
        published=published,
    )


def resolve_web_url(link: object, base_url: str = "") -> str:
    """Return an absolute HTTP(S) URL, or else "", since apps open these URLs."""
    try:
        link = validate_string(link, "a link", max_length=MAX_ID_LENGTH).strip()
        url = urljoin(base_url, link) if link else ""
        parts = urlsplit(url)
        return url if parts.scheme in ("http", "https") and parts.hostname else ""
    except ValueError:
        return ""
