from dataclasses import replace

from support.factories import STORIES, get_categories, get_ids, make_ids, record_clicks
from support.marks import use_models

pytestmark = use_models("hybrid", "starter")


def test_search_is_semantic(recommender):
    assert get_categories(recommender.search("what to cook tonight", 3)) == ["food"] * 3
    assert get_ids(recommender.search(STORIES[40].title, 1)) == [STORIES[40].id]


def test_search_is_personalized(recommender):
    record_clicks(recommender, "sports user", make_ids("sports", 1, 7, 12, 18))
    record_clicks(recommender, "science user", make_ids("science", 1, 7, 12, 18))

    def count_sports_results(user_id):
        return get_categories(recommender.search("a new record", user_id=user_id)).count("sports")

    assert count_sports_results("sports user") > count_sports_results("science user")


def test_similar_excludes_the_article_and_its_duplicates(recommender):
    assert get_categories(recommender.similar("sports-01", 3)) == ["sports"] * 3
    recommender.add_articles([replace(STORIES[0], id="duplicate"), replace(STORIES[1], id="new")])
    results = recommender.similar("sports-01", 1000)
    assert len(results) == len(STORIES) - 1
    assert {"sports-01", "duplicate"}.isdisjoint(get_ids(results))
    scores = [result.score for result in results]
    assert scores == sorted(scores, reverse=True)
