"""A user from the training log. Only for such a user does an NCF model differ from the starter."""

import pytest

from abovefold import Recommender
from support.factories import (
    NOW,
    SPORTS,
    STORIES,
    get_ids,
    get_scores,
    make_article,
    make_pipeline_config,
    record_clicks,
)
from support.marks import use_models

pytestmark = use_models("hybrid", "ncf-sbert-category")

USER_ID = "simulated-3"


def test_only_ncf_scores_depend_on_the_user_id(recommender, model_name):
    article_ids = [article.id for article in STORIES]
    known_user_scores = get_scores(recommender.rank(USER_ID, article_ids, now=NOW))
    unknown_user_scores = get_scores(recommender.rank("unknown", article_ids, now=NOW))
    assert (known_user_scores == unknown_user_scores) == (model_name == "hybrid")


def test_clicks_raise_the_scores_of_seen_and_unseen_articles(recommender):
    recommender.add_articles([make_article("unseen", NOW)])
    article_ids = ["sports-01", "unseen"]
    before = get_scores(recommender.rank(USER_ID, article_ids, now=NOW))
    record_clicks(recommender, USER_ID, SPORTS, NOW)
    after = get_scores(recommender.rank(USER_ID, article_ids, now=NOW))
    assert all(after[article_id] > before[article_id] for article_id in article_ids)


def test_retrieval_agrees_with_scoring_every_article(db, model_directory):
    with Recommender(db, model_directory) as recommender:
        recommender.add_articles([make_article("unseen", NOW)])
        record_clicks(recommender, USER_ID, SPORTS, NOW)
        expected_ids = get_ids(recommender.top_k(USER_ID, now=NOW, diversity=0))
    config = make_pipeline_config(candidate_count=40)
    with Recommender(db, model_directory, _config=config) as recommender:
        assert get_ids(recommender.top_k(USER_ID, now=NOW, diversity=0)) == expected_ids


def test_gain_equals_the_score_drop_after_undo(recommender):
    recommender.add_articles([make_article("unseen", NOW)])
    recommender.record(USER_ID, "sports-01", at=NOW)
    [before] = recommender.rank(USER_ID, ["unseen"], now=NOW, explain=True)
    [gain] = [reason.gain for reason in before.reasons if reason.kind == "click"]
    recommender.undo(USER_ID, "sports-01")
    [after] = recommender.rank(USER_ID, ["unseen"], now=NOW)
    assert before.score - after.score == pytest.approx(gain, abs=1e-3)


def test_batch_applies_each_user_id(recommender):
    user_ids = [USER_ID, "simulated-4", "unknown"]
    expected = {user_id: recommender.top_k(user_id, now=NOW) for user_id in user_ids}
    assert recommender.top_k_many(user_ids, now=NOW) == expected
