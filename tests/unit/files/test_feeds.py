from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold import InputError
from abovefold.files import limits, read_articles
from abovefold.files.feeds import read_feed
from abovefold.files.html_text import extract_text
from support.factories import STORIES, make_rss
from unit.files.sample_feeds import ESCAPED_BODY, FEEDS


@pytest.mark.parametrize("reformat", [str, lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("kind", FEEDS)
def test_every_format_is_detected_and_gives_the_same_article(tmp_path, kind, reformat):
    path = tmp_path / "download"
    path.write_bytes(reformat(FEEDS[kind]).encode())
    [article] = read_articles(path)
    assert (article.title, article.abstract) == ("Tea & cake", "Café opens today")
    assert (article.source, article.category, article.url) == (
        "Town",
        "food",
        "https://example.org/tea",
    )
    assert article.published == datetime(2026, 1, 31, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-16"])
def test_declared_encoding_is_used(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + make_rss(STORIES[:1], "Café")
    assert [read_feed(content)[0].source for content in (text, text.encode(encoding))] == [
        "Café"
    ] * 2


def test_entries_with_missing_or_repeated_fields_are_kept():
    items = (
        "<item><description>Only a body</description></item><item><title>A</title></item><item/>"
        "<item><guid>12</guid><title>B</title></item><item><guid>12</guid><title>C</title></item>"
        "<item><title>D</title><link>javascript:alert(1)</link><pubDate>soon</pubDate></item>"
    )
    articles = read_feed(make_rss([], more=items))
    assert [a.headline for a in articles] == ["Only a body", "A", "Untitled", "B", "C", "D"]
    assert len({a.id for a in articles}) == 6
    assert {(a.published, a.url) for a in articles} == {(None, None)}


@pytest.mark.parametrize("malformed_text", ["&copy;", "AT&T", "\x0b", "<br>", "<p>1 < 2"])
def test_syntax_error_does_not_affect_later_entries(malformed_text):
    items = (
        f"<item><title>A</title><description>{malformed_text}</description></item>"
        "<item><title>R&D at the caf&eacute;</title><link>https://example.org/?a=1&b=2</link>"
        f"<description>{ESCAPED_BODY}</description></item>"
        "<item><title><![CDATA[Q&A]]></title></item>"
    )
    _, article, last = read_feed(make_rss([], more=items))
    assert (article.title, article.abstract, last.title) == (
        "R&D at the café",
        "Café opens today",
        "Q&A",
    )
    assert article.url == "https://example.org/?a=1&b=2"


def test_atom_text_types_and_base_url():
    div = '<div xmlns="http://www.w3.org/1999/xhtml">A <b>bold</b> move</div>'
    xhtml, text, video = read_feed(f"""
        <feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://example.org/blog/">
        <entry><title type="xhtml">{div}</title><summary type="xhtml">{div}</summary></entry>
        <entry><title type="text">On &lt;b>&lt;/b></title><link href="b"/></entry>
        <entry><group xmlns="http://search.yahoo.com/mrss/"><description>Film</description></group>
        </entry></feed>""")
    assert (xhtml.title, xhtml.abstract, video.abstract) == ("A bold move", "A bold move", "Film")
    assert (text.title, text.url) == ("On <b></b>", "https://example.org/blog/b")


def test_indistinguishable_feeds_get_distinct_entry_ids():
    feeds = (
        make_rss([], more=f"<item><guid>1</guid><title>{title}</title></item>") for title in "AB"
    )
    assert len({read_feed(feed)[0].id for feed in feeds}) == 2


@pytest.mark.parametrize("text", ["Why <div> is enough", "a < b > c", "AT&T: ?a=1&copy=2"])
def test_text_resembling_html_is_unchanged(text):
    assert extract_text(text) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: " ", "empty"),
        (lambda: FEEDS["rss"][:-30], "truncated"),
        (lambda: FEEDS["json"][:-30], "truncated"),
        (lambda: '{"rss": {}}', "not a JSON Feed"),
        (lambda: '{"items": [7]}', "not a JSON Feed"),
        (lambda: "<opml><body/></opml>", "OPML"),
        (lambda: "<html><body>Not found</body></html>", "HTML"),
        (lambda: "https://example.invalid/feed", "not a valid feed"),
        (lambda: make_rss([], more="x" * limits.MAX_BYTES), "32 MB"),
        (lambda: make_rss([], more="<a/>" * 2_000_000), "2,000,000 tags"),
        (lambda: make_rss([], more="<a>" * 5000 + "</a>" * 5000), "256 levels"),
        (lambda: make_rss([], more="<item" + ' a=">"' * 300 + "/>"), "256 attributes"),
        (lambda: '{"items": ' + "[" * 5000 + "]" * 5000 + "}", "256 levels"),
    ],
)
def test_invalid_feed_error_names_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read_feed(content())


def test_entities_are_neither_fetched_nor_expanded(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("private")
    nested_entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(3))
    external_entity = f'<!ENTITY file SYSTEM "{secret.as_uri()}">'
    doctype = f'<!DOCTYPE rss [{external_entity}<!ENTITY e0 "ha">{nested_entities}]>'
    [article] = read_feed(doctype + make_rss([], more="<item><title>A &file; &e3;</title></item>"))
    assert article.title == "A"


@given(st.sampled_from(list(FEEDS.values())), st.integers(0, 500), st.integers(0, 40), st.text())
def test_corrupt_feed_is_parsed_or_raises_input_error(feed, start, length, noise):
    try:
        articles = read_feed(feed[:start] + noise + feed[start + length :])
    except InputError as error:
        assert str(error)
    else:
        assert len({article.id for article in articles}) == len(articles)


@given(
    st.lists(
        st.sampled_from(["<p>", "</p>", "<script>", "<!--", "&#0;", "&#9999999999;"])
        | st.text(st.characters())
    )
)
def test_any_markup_becomes_one_line_of_valid_unicode(parts):
    text = extract_text("".join(parts))
    assert text == " ".join(text.split())
    assert len(text.encode().decode()) <= 600
