from datetime import UTC, datetime, timedelta

from abovefold.utils.timestamps import (
    HOUR,
    MAX_TIMESTAMP,
    QueryTime,
    to_datetime,
    to_timestamp,
)
from support.factories import NOW


def test_timestamps_are_exact_microseconds():
    assert to_timestamp(datetime(1970, 1, 1, 1, tzinfo=UTC)) == HOUR
    latest = datetime.max.replace(tzinfo=UTC)
    assert to_datetime(to_timestamp(latest)) == latest


def test_only_an_explicit_time_sets_a_cutoff():
    assert QueryTime.from_datetime(NOW) == QueryTime(to_timestamp(NOW), to_timestamp(NOW))
    assert QueryTime.from_datetime(None).cutoff_time == MAX_TIMESTAMP


def test_subtracting_an_age_does_not_overflow():
    time = QueryTime(now=0, cutoff_time=0)
    assert time.subtract_age(timedelta(hours=2)) == -2 * HOUR
    assert time.subtract_age(timedelta.max) == -MAX_TIMESTAMP
