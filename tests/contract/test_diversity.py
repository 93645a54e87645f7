"""Diversity re-ranking, with each model's scores."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta

from abovefold import Recommender
from support.factories import (
    NOW,
    SPORTS,
    STORIES,
    get_categories,
    make_ids,
    make_pipeline_config,
    record_clicks,
)
from support.marks import use_models

pytestmark = use_models("hybrid", "starter")

HOUR = timedelta(hours=1)


def test_diversity_adds_categories_and_keeps_the_best_article(recommender):
    record_clicks(recommender, "me", SPORTS)
    by_score = recommender.top_k("me", diversity=0)
    diversified = recommender.top_k("me", diversity=20)
    assert by_score[0].article == diversified[0].article
    assert len(set(get_categories(by_score))) < len(set(get_categories(diversified)))


def test_cold_start_results_cover_many_categories(recommender):
    results = recommender.top_k("new user")
    assert len(set(get_categories(results))) >= 6
    scores = [result.score for result in results]
    assert scores == sorted(scores, reverse=True)


def test_minor_interest_is_represented(recommender):
    record_clicks(recommender, "me", make_ids("food", 1, 7, 12), NOW - HOUR)
    record_clicks(recommender, "me", make_ids("sports", *range(1, 10)), NOW)
    counts = Counter(get_categories(recommender.top_k("me", now=NOW)))
    assert counts["sports"] > counts["food"] >= 1


def test_dominant_source_does_not_exclude_the_others(db, model_directory):
    articles = [replace(article, source="Dominant", published=NOW - HOUR) for article in STORIES]
    for index in range(0, len(articles), 20):
        articles[index] = replace(
            articles[index], source=f"Minor {index}", published=NOW - 15 * HOUR
        )
    config = make_pipeline_config(candidate_count=30)
    with Recommender(db, model_directory, _config=config) as recommender:
        recommender.add_articles(articles)
        record_clicks(recommender, "me", [article.id for article in STORIES[1::10]], NOW)
        by_score = recommender.top_k("me", now=NOW, diversity=0)
        diversified = recommender.top_k("me", now=NOW)
    assert sum(result.article.source == "Dominant" for result in by_score) >= 9
    assert sum(result.article.source == "Dominant" for result in diversified) <= 7
