"""Results follow the clicks and interests of a user who was not in the training log."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from abovefold import Article, Recommender
from support.factories import (
    NOW,
    SPORTS,
    STORIES,
    get_categories,
    get_ids,
    get_scores,
    make_article,
    make_ids,
    record_clicks,
)
from support.marks import use_models

pytestmark = use_models("hybrid", "starter")


@pytest.mark.parametrize("category", ["sports", "food", "science", "politics"])
def test_a_few_clicks_personalize_top_k(recommender, category):
    record_clicks(recommender, "me", make_ids(category, 1, 7, 12, 18))
    assert get_categories(recommender.top_k("me")).count(category) >= 7


@pytest.mark.parametrize("category", [None, "not in the training log"])
def test_personalization_needs_no_known_category(recommender, category):
    recommender.add_articles(replace(article, category=category) for article in STORIES)
    record_clicks(recommender, "me", SPORTS)
    assert get_categories(recommender.top_k("me")).count("sports") >= 7


def test_unseen_articles_are_ranked_by_content(recommender):
    recommender.add_articles(
        [
            Article("chess-1", "Grandmaster wins the chess open with a queen sacrifice"),
            Article("chess-2", "Three chess openings that club players should learn"),
            Article("garden-1", "When to prune roses for a second bloom"),
            Article("garden-2", "How to keep slugs off your flower beds"),
        ]
    )
    for topic in ("chess", "garden"):
        recommender.record(topic, f"{topic}-1")
        assert get_ids(recommender.rank(topic, ["chess-2", "garden-2"]))[0] == f"{topic}-2"


def test_updated_article_is_ranked_by_its_new_text(recommender):
    recommender.record("me", "sports-01")
    recommender.add_articles([make_article("food-01")])
    assert get_ids(recommender.top_k("me", 1)) == ["food-01"]


def test_click_affects_the_next_request(recommender):
    record_clicks(recommender, "me", SPORTS)
    article_ids = make_ids("science", 2, 3, 4, 5)
    before = get_scores(recommender.rank("me", article_ids))
    recommender.record("me", "science-01")
    after = get_scores(recommender.rank("me", article_ids))
    assert all(after[article_id] > before[article_id] for article_id in article_ids)


def test_one_click_adds_a_category_to_top_k(recommender):
    other_categories = {article.category for article in STORIES} - {"sports"}
    top_10_count = 0
    for category in other_categories:
        user_id = f"{category} user"
        for article_id in [*SPORTS, f"{category}-01"]:
            recommender.record(user_id, article_id)
        categories = get_categories(recommender.top_k(user_id, 15))
        assert {"sports", category} <= set(categories)
        top_10_count += category in categories[:10]
    assert top_10_count >= len(other_categories) - 1


def test_old_clicks_decay(recommender):
    record_clicks(recommender, "me", make_ids("food", *range(1, 9)), NOW - timedelta(days=365))
    record_clicks(recommender, "me", SPORTS, NOW)
    assert get_categories(recommender.top_k("me", now=NOW)).count("sports") >= 7


def test_rank_returns_the_requested_articles_in_score_order(recommender):
    record_clicks(recommender, "me", SPORTS)
    results = recommender.rank("me", ["food-01", "sports-01", "sports-02"])
    assert get_ids(results) == ["sports-01", "sports-02", "food-01"]
    assert results[0].article == STORIES[0]


def test_declared_interests_personalize_without_clicks(db, model_directory):
    with Recommender(db, model_directory) as recommender:
        recommender.set_interests("me", ["cooking and recipes", " Astronomy ", "astronomy"])
        results = recommender.top_k("me", now=NOW)
    counts = Counter(get_categories(results))
    assert min(counts["food"], counts["science"]) >= 2
    assert counts["food"] + counts["science"] >= 8

    with Recommender(db, model_directory) as recommender:
        assert recommender.interests("me") == ["cooking and recipes", "Astronomy"]
        assert get_scores(recommender.top_k("me", now=NOW)) == pytest.approx(get_scores(results))
        recommender.set_interests("me", [])
        assert recommender.top_k("me", now=NOW) == recommender.top_k("new user", now=NOW)
