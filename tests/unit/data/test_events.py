from hypothesis import given
from hypothesis import strategies as st

from abovefold.data.events import (
    CLICK,
    DISLIKE,
    LIKE,
    SKIP,
    UNKNOWN_USER_INDEX,
    EventIndex,
    EventLog,
    filter_by_kind,
    is_positive,
)
from abovefold.utils.timestamps import MAX_TIMESTAMP
from support.structures import make_event_array, make_event_index, to_event_tuples

USER_IDS = ("me", "you")
EVENTS = st.tuples(st.integers(0, 6), st.integers(0, 2), st.integers(CLICK, SKIP))
OPERATIONS = st.tuples(st.booleans(), st.sampled_from(USER_IDS), st.sets(EVENTS, max_size=8))


def make_event_log(*timestamps):
    event_log = EventLog()
    event_log.add_events(make_event_array((timestamp, 0, CLICK) for timestamp in timestamps))
    return event_log


def read_all_events(event_log):
    return to_event_tuples(event_log.get_range(None, MAX_TIMESTAMP))


def test_kind_predicates():
    events = make_event_array((0, 0, kind) for kind in (CLICK, LIKE, DISLIKE, SKIP))
    assert is_positive(events).tolist() == [True, True, False, False]
    assert to_event_tuples(filter_by_kind(events, "dislike")) == [(0, 0, DISLIKE)]
    assert len(filter_by_kind(events, None)) == 4


def test_range_includes_both_ends():
    assert make_event_log(4, 1, 3, 2).get_range(2, 3)["timestamp"].tolist() == [2, 3]


def test_recent_events_are_limited_by_window_and_count():
    event_log = make_event_log(1, 2, 3, 4, 5)
    assert event_log.get_recent(4, window=2, max_count=9)["timestamp"].tolist() == [2, 3, 4]
    assert event_log.get_recent(4, window=2, max_count=2)["timestamp"].tolist() == [3, 4]


def test_new_events_differ_in_time_article_or_kind():
    index = make_event_index({"me": [(1, 0, CLICK)], "you": [(2, 0, CLICK)]})
    events = make_event_array([(1, 0, CLICK), (2, 0, CLICK), (1, 1, CLICK), (1, 0, LIKE)])
    assert index.find_new_events("me", events).tolist() == [False, True, True, True]


def test_user_with_no_remaining_events_is_unknown():
    index = make_event_index({"me": [(1, 0, CLICK)], "you": [(1, 0, CLICK)]})
    index.remove_events("me", index.get_user_events("me").copy())
    assert index.get_user_index("me") == UNKNOWN_USER_INDEX
    remaining = index.all_events.get_range(None, MAX_TIMESTAMP)
    assert remaining["user_index"].tolist() == [index.get_user_index("you")]


@given(st.lists(OPERATIONS, max_size=8))
def test_index_equals_sorted_sets(operations):
    index = EventIndex()
    expected = {user_id: set() for user_id in USER_IDS}
    for is_insertion, user_id, events in operations:
        if is_insertion:
            index.add_events([(user_id, make_event_array(events - expected[user_id]))])
            expected[user_id] |= events
        else:
            rows = {row for _, row, _ in events}
            removed = {event for event in expected[user_id] if event[1] in rows}
            index.remove_events(user_id, make_event_array(sorted(removed)))
            expected[user_id] -= removed

        assert to_event_tuples(index.get_user_events(user_id)) == sorted(expected[user_id])
        all_events = sorted([*expected["me"], *expected["you"]])
        assert read_all_events(index.all_events) == all_events
        positive_events = [event for event in all_events if event[2] in (CLICK, LIKE)]
        assert read_all_events(index.positive_events) == positive_events
