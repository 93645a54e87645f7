"""Stores contain blocking keys, so the expected values here never change."""

from zlib import crc32

import pytest

from abovefold import Article
from abovefold.deduplication.signature import ArticleSignature
from abovefold.deduplication.urls import canonicalize_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("HTTPS://www.Example.org/A%20b/amp/", "example.org/A b?#"),
        ("http://example.org/a?p=2&utm_source=x&id=7#top", "example.org/a?id=7&p=2&#&top"),
        ("http://example.org/a?ref=rss", "example.org/a?#"),
        ("http://example.org/a?ref=1234", "example.org/a?ref=1234&#"),
        ("https://example.org/?utm_source=x", ""),
        ("urn:uuid:1", ""),
        (None, ""),
    ],
)
def test_canonical_url(url, expected):
    assert canonicalize_url(url) == expected


def test_blocking_keys():
    article = Article(
        "a",
        "BREAKING: Council closes the old harbour bridge - The Wire",
        "Engineers found cracks.",
        source="Wire",
        url="https://example.org/bridge",
    )
    hashed_texts = [
        b"example.org/bridge?#",
        b"council closes old harbour bridge",
        b"engineers found cracks",
        b"council closes old",
        b"old harbour bridge",
    ]
    signature = ArticleSignature.from_article(article, added=0)
    assert signature.blocking_keys == [crc32(text) for text in hashed_texts]
