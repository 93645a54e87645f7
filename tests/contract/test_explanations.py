from dataclasses import replace
from datetime import timedelta

import pytest

from abovefold import Event
from support.factories import NOW, SPORTS, STORIES, get_ids
from support.marks import use_models

pytestmark = use_models("hybrid", "starter")

HOUR = timedelta(hours=1)


def test_gain_equals_the_score_drop_when_the_cause_is_removed(recommender):
    events = [Event("me", SPORTS[index], at=NOW - index * HOUR) for index in range(len(SPORTS))]
    events.append(Event("me", "food-01", "like", NOW - 5 * HOUR))
    recommender.record_many(events)
    recommender.set_interests("me", ["astronomy"])
    results = recommender.top_k("me", 15, now=NOW, diversity=0, explain=True)
    assert get_ids(results) == get_ids(recommender.top_k("me", 15, now=NOW, diversity=0))

    def get_score_without(reason, article_id):
        if reason.article:
            recommender.undo("me", reason.article.id)
        else:
            recommender.set_interests("me", [])
        [result] = recommender.top_k("me", now=NOW, diversity=0, ids=[article_id])
        if reason.article:
            recommender.record_many(events)
        else:
            recommender.set_interests("me", ["astronomy"])
        return result.score

    tested_kinds = set()
    for result in results:
        for reason in result.reasons:
            score_drop = result.score - get_score_without(reason, result.article.id)
            assert score_drop == pytest.approx(reason.gain, abs=1e-3)
            assert reason.gain > 0
            tested_kinds.add(reason.kind)
    assert tested_kinds == {"click", "like", "interest"}


def test_freshness_and_trend_are_reasons_only_when_they_raise_the_score(recommender):
    article = STORIES[0]

    def get_reason_texts():
        [result] = recommender.top_k("me", now=NOW, ids=[article.id], explain=True)
        return [reason.text for reason in result.reasons]

    assert get_reason_texts() == []
    recommender.add_articles([replace(article, published=NOW)])
    assert get_reason_texts() == ["It is recent"]
    recommender.record_many(Event(str(number), article.id, at=NOW) for number in range(20))
    assert get_reason_texts() == ["Others are reading it now", "It is recent"]
    assert recommender.top_k("me", now=NOW)[0].reasons == ()
