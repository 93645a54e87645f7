"""Likes, dislikes and skips."""

from datetime import timedelta
from statistics import mean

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

HOUR = timedelta(hours=1)


def get_rank_score(recommender, article_id, user_id="me"):
    [result] = recommender.rank(user_id, [article_id], now=NOW)
    return result.score


def test_like_outweighs_two_clicks(recommender):
    recommender.record("me", "food-01", "like", at=NOW)
    record_clicks(recommender, "me", make_ids("science", 1, 7), NOW)

    def get_mean_top_score(category):
        results = recommender.top_k("me", 5, now=NOW, diversity=0, category=category)
        return mean(get_scores(results).values())

    assert get_mean_top_score("food") > get_mean_top_score("science")


def test_like_outweighs_two_clicks_on_the_same_text(recommender):
    recommender.add_articles([make_article("same text")])
    recommender.record("likes", "sports-01", "like", at=NOW)
    record_clicks(recommender, "clicks", ["sports-01", "same text"], NOW)
    like_score = get_rank_score(recommender, "sports-02", "likes")
    assert like_score > get_rank_score(recommender, "sports-02", "clicks")


def test_score_increases_from_dislike_to_like(recommender):
    scores = []
    for kind in ("dislike", "skip", "click", "like"):
        record_clicks(recommender, "me", SPORTS, NOW - HOUR)
        recommender.record("me", "food-01", kind, at=NOW)
        scores.append(get_rank_score(recommender, "food-02"))
        recommender.forget("me")
    assert scores == sorted(set(scores))


def test_dislikes_demote_a_category_with_many_clicks(recommender):
    record_clicks(recommender, "me", make_ids("sports", *range(1, 13)), NOW - 2 * HOUR)
    record_clicks(recommender, "me", make_ids("food", 1, 7, 12), NOW - 2 * HOUR)
    count_before = get_categories(recommender.top_k("me", now=NOW)).count("sports")
    for article_id in make_ids("sports", 13, 14):
        recommender.record("me", article_id, "dislike", at=NOW - HOUR)
    assert count_before >= 5
    assert get_categories(recommender.top_k("me", now=NOW)).count("sports") <= count_before - 2


def test_one_dislike_does_not_remove_a_category(recommender):
    for article_id in make_ids("sports", 1, 3, 6, 8, 11, 13, 16, 18):
        recommender.record("me", article_id)
    recommender.record("me", recommender.top_k("me")[0].article.id, "dislike")
    assert get_categories(recommender.top_k("me")).count("sports") >= 7


def test_later_clicks_do_not_evict_a_dislike(recommender):
    other_ids = [article.id for article in STORIES if article.category != "sports"]
    record_clicks(recommender, "me", other_ids, NOW)
    [nearest_id] = get_ids(recommender.similar("sports-01", 1))
    score_before = get_rank_score(recommender, nearest_id)
    recommender.record("me", "sports-01", "dislike", at=NOW - HOUR)
    assert get_rank_score(recommender, nearest_id) < score_before - 0.1


def test_skip_lowers_the_score_and_keeps_the_article(recommender):
    record_clicks(recommender, "me", SPORTS, NOW)
    [best] = recommender.top_k("me", 1, now=NOW, diversity=0)
    recommender.record("me", best.article.id, "skip", at=NOW)
    scores = get_scores(recommender.top_k("me", 1000, now=NOW, diversity=0))
    assert scores[best.article.id] < best.score


def test_repeated_skips_move_an_article_out_of_the_top_10(recommender):
    record_clicks(recommender, "me", SPORTS, NOW)
    [article_id] = get_ids(recommender.top_k("me", 1, now=NOW))
    positions = []
    for hours in range(12):
        recommender.record("me", article_id, "skip", at=NOW - hours * HOUR)
        ranked_ids = get_ids(recommender.top_k("me", 1000, now=NOW, diversity=0))
        positions.append(ranked_ids.index(article_id))
    assert positions == sorted(positions)
    assert positions[-1] >= 10
