"""Retrieval with few candidates agrees with scoring every article."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from abovefold import Event, Recommender
from support.factories import (
    NOW,
    SPORTS,
    STORIES,
    get_categories,
    get_ids,
    make_article,
    make_pipeline_config,
    record_clicks,
)
from support.marks import use_models

pytestmark = use_models("hybrid", "starter")


@pytest.fixture
def open_recommender(db, model_directory):
    def open_with(candidate_count):
        return Recommender(db, model_directory, _config=make_pipeline_config(candidate_count))

    return open_with


def test_retrieval_recall(open_recommender):
    rng = np.random.default_rng(0)
    user_ids = [str(number) for number in range(20)]
    with open_recommender(len(STORIES)) as recommender:
        for user_id in user_ids:
            article_ids = [STORIES[row].id for row in rng.choice(len(STORIES), 5)]
            record_clicks(recommender, user_id, article_ids, NOW)
        exhaustive = recommender.top_k_many(user_ids, now=NOW, diversity=0)
    with open_recommender(30) as recommender:
        approximate = recommender.top_k_many(user_ids, now=NOW, diversity=0)

    miss_count = 0
    for user_id in user_ids:
        expected_ids = get_ids(exhaustive[user_id])
        actual_ids = get_ids(approximate[user_id])
        assert actual_ids[:5] == expected_ids[:5]
        miss_count += len(set(expected_ids) - set(actual_ids))
    assert miss_count <= 2  # of 200


def test_cached_prior_scores_follow_new_articles_and_skips(open_recommender):
    with open_recommender(1) as recommender:
        recommender.record("me", "sports-01", at=NOW)
        assert get_categories(recommender.top_k("me", 1, now=NOW)) == ["sports"]
        recommender.add_articles([make_article("new", NOW)])
        assert get_ids(recommender.top_k("me", 1, now=NOW)) == ["new"]
        recommender.record_many(
            Event("me", "new", "skip", NOW - timedelta(days=days)) for days in range(60)
        )
        assert get_categories(recommender.top_k("me", 1, now=NOW)) == ["sports"]


def test_pruning_keeps_older_articles_that_match(open_recommender):
    with open_recommender(len(STORIES)) as recommender:
        recommender.add_articles(
            replace(article, published=NOW - timedelta(hours=index * 37 % 160))
            for index, article in enumerate(STORIES)
        )
        record_clicks(recommender, "me", SPORTS, NOW)
        expected_ids = get_ids(recommender.top_k("me", 3, now=NOW, diversity=0))
    with open_recommender(8) as recommender:
        assert get_ids(recommender.top_k("me", 3, now=NOW, diversity=0)) == expected_ids
