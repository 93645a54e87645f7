"""Adding, removing and pruning articles."""

from dataclasses import replace
from datetime import timedelta

import pytest

from abovefold import AddResult, Article, Recommender, UnknownArticleError
from support.factories import NOW, SPORTS, STORIES, get_ids, get_scores, record_clicks


def get_all_scores(recommender):
    return get_scores(recommender.top_k("me", 1000, now=NOW, diversity=0))


def test_only_new_or_changed_text_is_embedded(recommender, encoder_spy):
    retitled = replace(STORIES[1], title="New")
    recategorized = replace(STORIES[2], category="food", published=NOW)
    new = Article("new", "A new story")
    articles = [STORIES[0], retitled, recategorized, Article("new", "A draft"), new]
    assert recommender.add_articles(articles) == AddResult(added=1, updated=2, skipped=2)
    assert encoder_spy.texts == [retitled.text, new.text]
    results = recommender.rank("me", [retitled.id, recategorized.id, new.id])
    assert {result.article for result in results} == {retitled, recategorized, new}


def test_pruned_articles_still_shape_the_profile(db, model_directory):
    old_articles = [
        replace(article, published=NOW - timedelta(days=90))
        for article in STORIES
        if int(article.id[-2:]) <= 12
    ]
    with Recommender(db, model_directory) as recommender:
        recommender.add_articles(old_articles)
        record_clicks(recommender, "me", SPORTS, NOW)
        recommender.record("me", "food-01", "skip", at=NOW)
        expected = get_all_scores(recommender)
        for article in old_articles:
            expected.pop(article.id, None)
        assert recommender.prune(timedelta(days=30), now=NOW) == len(old_articles)
        assert get_all_scores(recommender) == pytest.approx(expected)
    with Recommender(db, model_directory) as recommender:
        assert get_all_scores(recommender) == pytest.approx(expected)
        assert sorted(get_ids(recommender.history("me"))) == SPORTS
        assert len(recommender.search("sports", 1000)) == len(expected)


def test_removed_articles_can_be_added_again(recommender):
    clicked, unclicked = STORIES[:2]
    recommender.record("me", clicked.id)
    assert recommender.remove_articles([clicked.id, unclicked.id, "unknown"]) == 2
    assert len(recommender.top_k("you", 1000)) == len(STORIES) - 2
    assert recommender.add_articles([clicked, unclicked]).added == 2
    assert len(recommender.top_k("you", 1000)) == len(STORIES)
    assert clicked.id not in get_ids(recommender.top_k("me", 1000))
    assert get_ids(recommender.search(unclicked.text, 1)) == [unclicked.id]


def test_removed_article_is_deleted_with_its_last_user(recommender):
    recommender.record("me", "food-01")
    recommender.remove_articles(["food-01"])
    recommender.forget("me")
    with pytest.raises(UnknownArticleError):
        recommender.rank("me", ["food-01"])
