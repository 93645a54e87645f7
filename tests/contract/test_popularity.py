"""The effect of other users' events."""

from datetime import timedelta

from abovefold import Event
from support.factories import NOW, SPORTS, get_ids, make_ids, record_clicks
from support.marks import use_models

pytestmark = use_models("hybrid", "starter")

ARTICLE_ID = "travel-03"


def record_for_other_users(recommender, article_id, kind="click", at=NOW):
    recommender.record_many(Event(f"other-{index}", article_id, kind, at) for index in range(20))


def get_rank_score(recommender, now=NOW):
    [result] = recommender.rank("me", [ARTICLE_ID], now=now)
    return result.score


def test_recent_clicks_promote_an_article(recommender):
    score_before = get_rank_score(recommender)
    record_for_other_users(recommender, ARTICLE_ID)
    assert get_rank_score(recommender) > score_before
    assert get_ids(recommender.top_k("me", 1, now=NOW)) == [ARTICLE_ID]


def test_skips_demote_an_article(recommender):
    score_before = get_rank_score(recommender)
    record_for_other_users(recommender, ARTICLE_ID, "skip")
    record_for_other_users(recommender, "food-01")
    assert get_rank_score(recommender) < score_before - 0.3


def test_long_term_popularity_raises_the_rank_score_until_it_expires(recommender):
    score_before = get_rank_score(recommender)
    record_for_other_users(recommender, ARTICLE_ID, at=NOW - timedelta(days=7))
    assert get_rank_score(recommender) > score_before
    assert get_rank_score(recommender, now=NOW + timedelta(days=60)) == score_before


def test_one_other_user_does_not_change_top_k(recommender):
    record_clicks(recommender, "me", SPORTS, NOW)
    ids_before = set(get_ids(recommender.top_k("me", now=NOW)))
    for seconds in range(30):
        time = NOW - timedelta(seconds=seconds)
        record_clicks(recommender, "other", make_ids("food", 1, 2, 3), time)
    assert set(get_ids(recommender.top_k("me", now=NOW))) == ids_before
