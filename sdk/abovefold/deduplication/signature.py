"""An article's normalized text and blocking keys."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from abovefold.deduplication.urls import canonicalize_url
from abovefold.types import Article
from abovefold.utils.text import tokenize_casefolded

MAX_COMPARED_CHARACTERS = 600  # feeds truncate abstracts at different lengths
MIN_DISTINCTIVE_TITLE_TOKENS = 5  # a shorter title may be the name of a recurring column
MIN_DISTINCTIVE_ABSTRACT_TOKENS = 12

_BLOCKING_KEY_TOKENS = 3
_STOP_WORDS = frozenset(
    tokenize_casefolded("a an the of in on at for and is are was were has have be that s &")
)
_EDITORIAL_PREFIX = re.compile(
    r"\W*(?:(?:updated?(?: \d+)?|breaking(?: news)?|exclusive|watch|video|report|live|opinion)"
    r"(?::|\s?[-|\u2013\u2014])\s*)+",
    re.I,
)
_PUBLISHER_SUFFIX = re.compile(r"(?:\s[-|\u2013\u2014]\s|\s\()([^-|\u2013\u2014(]{2,40})$")


@dataclass(frozen=True, slots=True)
class ArticleSignature:
    """What duplicate detection compares.

    Attributes:
        article: The article.
        added: The timestamp at which it was first added.
        url: Its canonical URL, or "".
        title_tokens: The title's content tokens, or else the abstract's.
        abstract_tokens: The abstract's content tokens.
        blocking_keys: Hashes, of which two duplicates nearly always share one. Stores contain
            them, so their definition never changes.
    """

    article: Article
    added: int
    url: str
    title_tokens: list[str]
    abstract_tokens: list[str]
    blocking_keys: list[int]

    @classmethod
    def from_article(cls, article: Article, added: int) -> Self:
        url = canonicalize_url(article.url)
        abstract_tokens = extract_content_tokens(article.abstract[:MAX_COMPARED_CHARACTERS])
        title_tokens = extract_content_tokens(_strip_title_affixes(article, url)) or abstract_tokens
        sequences = [[url], title_tokens, abstract_tokens[:MIN_DISTINCTIVE_ABSTRACT_TOKENS]]
        if len(title_tokens) >= MIN_DISTINCTIVE_TITLE_TOKENS:
            sequences.append(title_tokens[:_BLOCKING_KEY_TOKENS])
            sequences.append(title_tokens[-_BLOCKING_KEY_TOKENS:])
        hashes = (zlib.crc32(" ".join(tokens).encode()) for tokens in sequences if any(tokens))
        return cls(article, added, url, title_tokens, abstract_tokens, list(dict.fromkeys(hashes)))


def compute_signatures(articles: Iterable[Article], added: int) -> list[ArticleSignature]:
    return [ArticleSignature.from_article(article, added) for article in articles]


def extract_content_tokens(text: str) -> list[str]:
    """Return the casefolded tokens of ``text`` without stop words."""
    return [token for token in tokenize_casefolded(text) if token not in _STOP_WORDS]


def _strip_title_affixes(article: Article, canonical_url: str) -> str:
    """Remove an editorial prefix such as "UPDATE 2-", and a suffix that names the publisher."""
    title = article.title.strip()[:MAX_COMPARED_CHARACTERS]
    if prefix := _EDITORIAL_PREFIX.match(title):
        title = title[prefix.end() :]
    if suffix := _PUBLISHER_SUFFIX.search(title):
        host = canonical_url.partition("/")[0]
        publisher = "".join(extract_content_tokens(f"{article.source or ''} {host}"))
        suffix_name = "".join(extract_content_tokens(suffix[1]))
        if suffix_name and suffix_name in publisher:
            return title[: suffix.start()]
    return title
