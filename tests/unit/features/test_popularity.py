from collections import Counter
from math import exp, log, log1p

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold.config import FeatureConfig
from abovefold.data.events import CLICK, LIKE, SKIP
from abovefold.features.popularity import TrendCache, compute_popularity
from abovefold.utils.timestamps import DAY, HOUR
from support.structures import make_event_index

CONFIG = FeatureConfig()
ROWS = np.arange(3)
TWELVE_USERS = [str(number) for number in range(12)]  # the shrinkage factor is then 1/2
EVENTS = st.tuples(
    st.integers(-14, 1).map(lambda hours: hours * HOUR), st.integers(0, 2), st.integers(CLICK, SKIP)
)


def compute(events_by_user, now=0):
    return compute_popularity(make_event_index(events_by_user), "me", now, ROWS, CONFIG)


def compute_reference_trend(events_by_user):
    first_click_times = {}
    for user_id, events in events_by_user.items():
        for timestamp, row, kind in sorted(events):
            if user_id != "me" and kind in (CLICK, LIKE) and -12 * HOUR <= timestamp <= 0:
                first_click_times.setdefault((user_id, row), timestamp)
    counts = Counter()
    for (_, row), timestamp in first_click_times.items():
        counts[row] += exp(timestamp / (1.5 * HOUR))
    user_count = len({user_id for user_id, _ in first_click_times})
    shrinkage = user_count**2 / (user_count**2 + 12**2)
    return [shrinkage * log1p(300 * counts[row] / (counts.total() + 30)) for row in ROWS]


@given(st.dictionaries(st.sampled_from(["me", "a", "b", "c"]), st.sets(EVENTS, max_size=8)))
def test_trend_equals_a_loop_over_events(events_by_user):
    expected = compute_reference_trend(events_by_user)
    assert compute(events_by_user).trend.gather(ROWS) == pytest.approx(expected, rel=1e-4)


def test_users_without_recent_clicks_share_one_trend():
    index = make_event_index({"active": [(0, 0, CLICK)], "inactive": [(-DAY, 0, CLICK)]})
    trends = TrendCache(index, 0, CONFIG)
    assert trends.get_trend("inactive") is trends.get_trend("unknown")
    assert trends.get_trend("inactive").rows.tolist() == [0]
    assert trends.get_trend("active").rows.tolist() == []


def test_ctr_lift_compares_clicks_with_expected_clicks():
    popularity = compute(dict.fromkeys(TWELVE_USERS, ((0, 0, CLICK), (0, 1, SKIP))))
    expected = [log((12 + 2) / (6 + 2)) / 2, log((0 + 2) / (6 + 2)) / 2, 0]
    assert popularity.ctr_lift.gather(ROWS) == pytest.approx(expected)


def test_ctr_lift_is_zero_without_skips():
    popularity = compute(dict.fromkeys(TWELVE_USERS, ((0, 0, CLICK),)))
    assert popularity.ctr_lift.gather(ROWS).tolist() == [0, 0, 0]


def test_long_term_popularity_decays_and_counts_each_user_once():
    events = ((-31 * DAY, 1, CLICK), (-5 * DAY, 0, CLICK), (-DAY, 0, LIKE), (0, 50, CLICK))
    popularity = compute(dict.fromkeys(TWELVE_USERS, events))
    expected = [log1p(12 * exp(-1) / 0.05) / 2, 0, 0]
    assert popularity.long_term.gather(ROWS) == pytest.approx(expected)


def test_own_and_future_events_are_excluded():
    own_events = [(0, 0, CLICK), (0, 1, SKIP)]
    popularity = compute({"me": own_events, "other": [(1, 0, CLICK), (1, 1, SKIP)]})
    for feature in (popularity.trend, popularity.ctr_lift, popularity.long_term):
        assert feature.gather(ROWS).tolist() == [0, 0, 0]
