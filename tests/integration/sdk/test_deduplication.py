"""Duplicate groups in a store. tests/unit/deduplication covers the matching rules."""

from dataclasses import replace

import pytest

from abovefold import Article, Recommender
from support.factories import NOW, STORIES, get_ids, get_scores

ABSTRACT = "The council voted on Monday to close the old bridge while engineers inspect its piers."
TITLE = "Council closes the harbour bridge after cracks are found"
UNRELATED = replace(STORIES[0], published=NOW)


def make_duplicate(name):
    return Article(name, TITLE, ABSTRACT, source=name, published=NOW)


def get_group_ids(result):
    return [article.id for article in (result.article, *result.copies)]


@pytest.fixture
def recommender(empty_recommender):
    """Its store has the duplicates a, b and c, and one unrelated article."""
    empty_recommender.add_articles([*map(make_duplicate, "abc"), UNRELATED])
    return empty_recommender


def test_new_article_joins_its_group_after_a_restart(recommender, model_directory):
    db = recommender.info().store.path
    recommender.close()
    with Recommender(db, model_directory) as reopened:
        reopened.add_articles([replace(make_duplicate("d"), abstract="")])
        [result] = reopened.top_k("me", exclude=[UNRELATED.id])
        assert sorted(get_group_ids(result)) == ["a", "b", "c", "d"]
        assert len(reopened.rank("me", ["a", "b"])) == 2


@pytest.mark.parametrize("kind", ["click", "like", "dislike"])
def test_event_excludes_the_group_including_later_duplicates(recommender, kind):
    recommender.record("me", "b", kind)
    recommender.remove_articles(["b"])
    recommender.add_articles([make_duplicate("d")])
    assert get_ids(recommender.top_k("me")) == [UNRELATED.id]


def test_skip_penalty_applies_to_duplicate_group(recommender):
    before = get_scores(recommender.rank("me", ["a"], now=NOW))
    recommender.record("me", "b", "skip", at=NOW)
    assert get_scores(recommender.rank("me", ["a"], now=NOW))["a"] < before["a"]


def test_muted_source_hides_only_its_own_duplicate(recommender):
    recommender.mute("me", source="a")
    [result] = recommender.top_k("me", source=["a", "c"])
    assert get_group_ids(result) == ["c", "b"]


def test_rewritten_article_leaves_its_group(recommender):
    recommender.add_articles([Article("a", "A recipe for soup", source="a")])
    assert len(recommender.top_k("me")) == 3


def test_edited_article_stays_in_its_group(recommender):
    recommender.record("me", "a")
    recommender.add_articles([replace(make_duplicate("a"), title="A wholly new headline")])
    assert get_ids(recommender.top_k("me")) == [UNRELATED.id]
