"""Properties of ``top_k``, ``rank`` and ``search`` that do not depend on the model."""

import json
from datetime import timedelta

import pytest

from abovefold import Event, Recommender
from support.factories import (
    NOW,
    SPORTS,
    STORIES,
    copy_modified_model,
    get_ids,
    get_scores,
    make_article,
    record_clicks,
)

HOUR = timedelta(hours=1)
ARTICLE_IDS = [article.id for article in STORIES]


@pytest.mark.parametrize("kind", ["click", "like", "dislike"])
def test_seen_articles_are_excluded_from_top_k(recommender, kind):
    recommender.record("me", "food-01", kind)
    assert sorted(get_ids(recommender.top_k("me", 1000))) == sorted(set(ARTICLE_IDS) - {"food-01"})


def test_search_excludes_only_disliked_articles(recommender):
    recommender.record_many([Event("me", "food-01", "dislike"), Event("me", "food-02")])
    results = recommender.search("food", 1000, user_id="me")
    assert set(ARTICLE_IDS) - set(get_ids(results)) == {"food-01"}


def test_no_eligible_article_gives_an_empty_result(empty_recommender, recommender):
    assert empty_recommender.top_k("me") == []
    assert empty_recommender.rank("me", []) == []
    assert empty_recommender.search("soup") == []
    assert recommender.top_k("me", 0) == []
    record_clicks(recommender, "me", ARTICLE_IDS)
    assert recommender.top_k("me", explain=True) == []


def test_now_excludes_later_events_and_articles(recommender):
    record_clicks(recommender, "me", SPORTS, NOW - HOUR)
    before = get_scores(recommender.top_k("me", now=NOW))
    later = NOW + timedelta(seconds=1)
    recommender.add_articles([make_article("later", later)])
    record_clicks(recommender, "me", before.keys(), later)
    record_clicks(recommender, "other", before.keys(), later)
    assert get_scores(recommender.top_k("me", now=NOW)) == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("threads", [1, 2])
def test_batch_equals_separate_requests(db, model_directory, threads):
    user_ids = [str(number) for number in range(70)]  # more than one batch
    with Recommender(db, model_directory, threads=threads) as recommender:
        recommender.record_many(
            Event(user_id, ARTICLE_IDS[2 * index], at=NOW - index * HOUR)
            for index, user_id in enumerate(user_ids[1:])
        )
        recommender.mute("3", category="sports")
        recommender.mute("4", word="the")
        expected = {user_id: recommender.top_k(user_id, now=NOW) for user_id in user_ids}
        assert recommender.top_k_many(user_ids, now=NOW) == expected


@pytest.mark.parametrize(
    ("overrides", "equivalent_events"),
    [
        pytest.param(
            {"like_weight": 1.0},
            [Event("me", "food-01", "click", NOW), Event("me", "food-02", "click", NOW)],
            id="like_weight",
        ),
        pytest.param(
            {"max_history_events": 1},
            [Event("me", "food-02", "like", NOW)],
            id="max_history_events",
        ),
    ],
)
def test_serving_uses_the_manifest_feature_config(
    db, model_directory, tmp_path, overrides, equivalent_events
):
    def override_features(content):
        fields = json.loads(content)
        fields["features"] |= overrides
        return json.dumps(fields).encode()

    def get_all_scores(model, events):
        with Recommender(db, model) as recommender:
            recommender.forget("me")
            recommender.record_many(events)
            results = [
                recommender.top_k("me", now=NOW, category="sports", explain=True),
                recommender.rank("me", SPORTS, now=NOW),
                recommender.search("the cup", user_id="me", now=NOW),
            ]
        return [get_scores(result) for result in results]

    modified = copy_modified_model(
        model_directory, tmp_path / "modified", "manifest.json", override_features
    )
    likes = [Event("me", "food-01", "like", NOW), Event("me", "food-02", "like", NOW)]
    actual = get_all_scores(modified, likes)
    assert actual == get_all_scores(model_directory, equivalent_events)
    default_scores = get_all_scores(model_directory, likes)
    assert all(scores not in default_scores for scores in actual)
