"""The plug-in for the ``reader`` library, with a feed on a loopback server."""

import pytest
from reader import make_reader

from abovefold import Article
from abovefold.reader_plugin import ReaderPlugin
from support.factories import NOW, STORIES, make_ids, make_rss
from support.marks import use_models

ARTICLES = [article for article in STORIES if article.category in ("sports", "food")]


@pytest.fixture
def plugin(empty_recommender):
    return ReaderPlugin(empty_recommender)


@pytest.fixture
def feed_url(http_server):
    address, directory = http_server
    (directory / "feed.rss").write_text(make_rss(ARTICLES), "utf-8")
    return f"{address}/feed.rss"


@pytest.fixture
def feed_reader(plugin, feed_url):
    with make_reader(":memory:", plugins=[plugin]) as feed_reader:
        feed_reader.add_feed(feed_url)
        feed_reader.update_feeds()
        yield feed_reader


def find_entry(feed_reader, article_id):
    return next(entry for entry in feed_reader.get_entries() if entry.id.endswith(article_id))


def sync_event_kinds(plugin):
    """Synchronize, and return the sorted kinds of the user's events."""
    plugin.sync()
    return sorted(event.kind for event in plugin.recommender.history("me"))


@use_models("starter")
def test_update_fills_the_store_and_read_flags_personalize(plugin, feed_reader):
    assert len(plugin.recommender.article_ids()) == len(ARTICLES)
    for article_id in make_ids("food", 1, 2, 3):
        feed_reader.mark_entry_as_read(find_entry(feed_reader, article_id))
    results = plugin.top_k(5, explain=True)
    assert all("food" in result.entry.id and not result.entry.read for result in results)
    assert results[0].entry.title == results[0].recommendation.article.title
    assert results[0].recommendation.reasons[0].kind == "click"


def test_flags_become_events_once_and_are_reversible(plugin, feed_reader):
    entry = find_entry(feed_reader, "food-01")
    feed_reader.mark_entry_as_read(entry)
    feed_reader.mark_entry_as_important(entry)
    for _ in range(2):
        assert sync_event_kinds(plugin) == ["click", "like"]
    feed_reader.set_entry_important(entry, False)
    assert sync_event_kinds(plugin) == ["dislike"]
    feed_reader.set_entry_important(entry, None)
    feed_reader.set_entry_read(entry, False, None)
    assert sync_event_kinds(plugin) == []


def test_sync_does_not_restore_a_forgotten_user(plugin, feed_reader):
    feed_reader.mark_entry_as_important(find_entry(feed_reader, "food-01"))
    plugin.sync()
    plugin.recommender.forget("me")
    restarted_plugin = ReaderPlugin(plugin.recommender)
    restarted_plugin(feed_reader)
    assert sync_event_kinds(restarted_plugin) == []


def test_marking_all_as_read_keeps_an_earlier_click(plugin, feed_reader):
    feed_reader.mark_entry_as_read(find_entry(feed_reader, "food-01"))
    plugin.sync()
    for entry in list(feed_reader.get_entries()):
        feed_reader.set_entry_read(entry, True, None)
    assert sync_event_kinds(plugin) == ["click"]


@pytest.mark.usefixtures("feed_reader")
def test_plugin_of_another_user_keeps_these_articles(plugin):
    other_plugin = ReaderPlugin(plugin.recommender, "you")
    with make_reader(":memory:", plugins=[other_plugin]):
        assert other_plugin.top_k() == []
    assert len(plugin.top_k(sync=False)) == 10


def test_flag_without_a_time_hides_the_entry_and_records_no_event(plugin, feed_reader):
    entry = find_entry(feed_reader, "food-01")
    feed_reader.set_entry_read(entry, True, None)
    feed_reader.set_entry_important(entry, False, None)
    assert sync_event_kinds(plugin) == []
    assert len(plugin.top_k(1000)) == len(ARTICLES) - 1


def test_store_follows_edits_and_deletions_and_keeps_other_articles(plugin, feed_reader, feed_url):
    recommender = plugin.recommender
    recommender.add_articles([Article("external", "From another source")])
    recommender.record("me", plugin.article_id(find_entry(feed_reader, "food-02")), at=NOW)
    feed_reader.add_entry({"feed_url": feed_url, "id": "new", "title": "Draft"})
    assert len(plugin.top_k(1000)) == len(ARTICLES)
    feed_reader.add_entry({"feed_url": feed_url, "id": "new", "title": "Final"}, overwrite=True)
    assert "Final" in [result.recommendation.article.title for result in plugin.top_k(1000)]
    feed_reader.delete_feed(feed_url)
    assert plugin.top_k() == []
    assert sync_event_kinds(plugin) == ["click"]
    assert recommender.article_ids() == ["external"]
