import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold.config import FeatureConfig
from abovefold.data.duplicate_groups import DuplicateGroups
from abovefold.data.events import CLICK, DISLIKE, LIKE, SKIP
from abovefold.features.history import build_history, count_skips
from abovefold.utils.timestamps import DAY
from support.structures import make_event_array

CONFIG = FeatureConfig()


def build(events, now=1000 * DAY, config=CONFIG):
    return build_history(make_event_array(events), now, config)


def test_weight_depends_on_kind_and_dislikes_get_no_boost():
    history = build([(0, 0, CLICK), (0, 1, LIKE), (0, 2, DISLIKE), (0, 3, SKIP)])
    assert history.rows.tolist() == [0, 1, 2]
    assert history.weights.tolist() == [2.5, 7.5, -2]


def test_recency_boost_halves_for_each_later_article():
    history = build([(0, 0, CLICK), (1, 1, CLICK), (2, 2, CLICK)])
    assert history.weights == pytest.approx([1.375, 1.75, 2.5])


def test_decay_is_relative_to_the_latest_event_and_slower_for_dislikes():
    events = [(0, 0, CLICK), (0, 1, DISLIKE), (60 * DAY, 2, CLICK)]
    for now in (60 * DAY, 9000 * DAY):
        assert build(events, now).weights == pytest.approx([1.75 / 4, -2 / 2, 2.5])


def test_future_event_does_not_decay_the_others():
    assert build([(0, 0, CLICK), (900 * DAY, 1, CLICK)], now=0).weights.tolist() == [2.5, 2.5]


def test_latest_explicit_feedback_overrides_clicks():
    history = build([(0, 0, LIKE), (1, 0, DISLIKE), (2, 0, CLICK)])
    assert history.kinds.tolist() == [DISLIKE]


def test_clicks_do_not_evict_explicit_feedback():
    config = FeatureConfig(max_history_length=2, max_explicit_feedback=1)
    kinds = [LIKE, LIKE, DISLIKE, CLICK, CLICK, CLICK]
    history = build([(row, row, kind) for row, kind in enumerate(kinds)], config=config)
    assert history.rows.tolist() == [1, 2, 4, 5]


def test_history_without_events_is_empty():
    assert build([]).weights.tolist() == []


@given(st.sets(st.tuples(st.integers(0, 20), st.integers(0, 6), st.integers(CLICK, SKIP))))
def test_selection_equals_a_loop_over_events(event_set):
    events = sorted(event_set)
    event_by_row = {}
    for kinds in ([CLICK], [LIKE, DISLIKE]):
        event_by_row |= {event[1]: event for event in events if event[2] in kinds}
    expected = [(row, kind) for _, row, kind in sorted(event_by_row.values())]
    history = build(events)
    assert list(zip(history.rows, history.kinds, strict=True)) == expected


def test_skip_counts_apply_to_the_duplicate_group():
    groups = DuplicateGroups(np.array([1, 2, 1, 3]))
    events = make_event_array([(0, 0, SKIP), (1, 2, SKIP), (2, 1, SKIP), (3, 3, CLICK)])
    assert count_skips(events, groups, CONFIG).gather(np.arange(4)).tolist() == [2, 1, 2, 0]
    recent_counts = count_skips(events, groups, FeatureConfig(max_skip_events=2))
    assert recent_counts.gather(np.arange(4)).tolist() == [0, 1, 0, 0]
