"""The effect of an article's age."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from support.factories import (
    NOW,
    SPORTS,
    STORIES,
    get_categories,
    get_ids,
    make_article,
    record_clicks,
)
from support.marks import use_models

pytestmark = use_models("hybrid", "starter")


def test_equal_texts_are_ordered_by_age(empty_recommender):
    hours_by_id = {"hour": 1, "day": 24, "week": 170, "year": 9000}
    empty_recommender.add_articles(
        make_article(article_id, NOW - timedelta(hours=hours))
        for article_id, hours in reversed(hours_by_id.items())
    )
    empty_recommender.add_articles([STORIES[1]])
    empty_recommender.record("me", STORIES[1].id, at=NOW)
    expected_ids = list(hours_by_id)
    assert get_ids(empty_recommender.top_k("me", now=NOW)) == expected_ids
    assert get_ids(empty_recommender.rank("me", sorted(expected_ids), now=NOW)) == expected_ids


def test_store_of_old_articles_gives_full_personalized_results(recommender):
    recommender.add_articles(
        replace(article, published=NOW - timedelta(days=3000 + index % 20))
        for index, article in enumerate(STORIES)
    )
    record_clicks(recommender, "me", SPORTS)
    results = recommender.top_k("me")
    assert len(results) == 10
    assert get_categories(results).count("sports") >= 7


def test_future_date_does_not_keep_an_article_first(empty_recommender):
    now = datetime.now(UTC)
    empty_recommender.add_articles(
        [
            make_article("future", now + timedelta(days=400)),
            make_article("fresh", now - timedelta(hours=2)),
            make_article("clock skew", now + timedelta(minutes=2)),
        ]
    )
    assert get_ids(empty_recommender.top_k("me")) == ["clock skew", "fresh", "future"]
