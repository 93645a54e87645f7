"""Recording, listing and deleting events."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Event, HistoryEntry, Recommender, UnknownArticleError
from abovefold.types import EVENT_KINDS
from support.factories import NOW, SPORTS, STORIES, record_clicks
from support.hypothesis_settings import SHARED_FIXTURE_SETTINGS

HOUR = timedelta(hours=1)
USER_IDS = ["me", "you"]
EVENTS = st.builds(
    Event,
    user_id=st.sampled_from(USER_IDS),
    article_id=st.sampled_from([article.id for article in STORIES[::25]]),
    kind=st.sampled_from(EVENT_KINDS),
    at=st.sampled_from([NOW - hours * HOUR for hours in (0, 1, 50, 5000)]),
)


def get_results(recommender):
    return recommender.top_k_many(USER_IDS, now=NOW)


def test_history_is_newest_first_and_has_each_event_once(recommender):
    article = STORIES[0]
    events = [Event("me", article.id, "click", NOW), Event("me", article.id, "like", NOW + HOUR)]
    assert recommender.record_many([*events, *events, Event("you", "food-01")]) == 3
    assert recommender.record_many(events) == 0
    expected = [HistoryEntry(article, event.kind, event.at) for event in reversed(events)]
    assert recommender.history("me") == expected
    assert recommender.history("me", 1) == expected[:1]
    assert recommender.history("me", kind="click") == expected[1:]
    assert recommender.history("unknown") == []


def test_batch_with_an_unknown_article_records_nothing(recommender):
    with pytest.raises(UnknownArticleError, match="'missing'"):
        recommender.record_many([Event("me", "food-01"), Event("you", "missing")])
    assert recommender.history("me") == []
    assert recommender.info().store.events == 0


@given(events=st.lists(EVENTS, max_size=8), rng=st.randoms())
@SHARED_FIXTURE_SETTINGS
def test_order_and_repetition_of_events_do_not_affect_results(recommender, events, rng):
    def record_and_erase(batches):
        for batch in batches:
            recommender.record_many(batch)
        results = get_results(recommender)
        for user_id in USER_IDS:
            recommender.forget(user_id)
        return results

    shuffled = rng.sample(events * 2, 2 * len(events))
    assert record_and_erase([event] for event in shuffled) == record_and_erase([events])


def test_undo_matches_kind_and_time(db, model_directory):
    with Recommender(db, model_directory) as recommender:
        for kind, at in [("click", NOW), ("click", NOW + HOUR), ("like", NOW)]:
            recommender.record_many(Event(user_id, "food-01", kind, at) for user_id in USER_IDS)
        assert recommender.undo("me", "food-01", "click", at=NOW) == 1
        assert recommender.undo("me", "food-01", "like") == 1
        assert recommender.undo("me", "food-01", "like") == 0
    with Recommender(db, model_directory) as recommender:
        [remaining] = recommender.history("me")
        assert (remaining.kind, remaining.at) == ("click", NOW + HOUR)
        assert len(recommender.history("you")) == 3


@pytest.mark.parametrize("kind", EVENT_KINDS)
def test_undo_restores_the_results_of_all_users(db, model_directory, kind):
    with Recommender(db, model_directory) as recommender:
        record_clicks(recommender, "me", SPORTS, NOW - HOUR)
        before = get_results(recommender)
        article_id = before["me"][0].article.id
        recommender.record("me", article_id, kind, at=NOW)
        assert get_results(recommender)["me"] != before["me"]
        assert recommender.undo("me", article_id) == 1
        assert get_results(recommender) == before
    with Recommender(db, model_directory) as recommender:
        assert get_results(recommender) == before


def test_forget_restores_the_results_of_all_users(db, model_directory):
    with Recommender(db, model_directory) as recommender:
        recommender.record("you", "food-01", at=NOW)
        before = get_results(recommender)
        record_clicks(recommender, "me", SPORTS, NOW)
        recommender.forget("me")
        recommender.forget("unknown")
        assert get_results(recommender) == before
    with Recommender(db, model_directory) as recommender:
        assert get_results(recommender) == before
