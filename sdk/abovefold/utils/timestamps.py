"""Timestamps: integer microseconds since the Unix epoch, in UTC."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

from abovefold.utils.validation import validate_datetime

HOUR = 3_600_000_000
DAY = 24 * HOUR
MAX_TIMESTAMP = 2**62  # later than any datetime; subtracting one does not overflow int64
MISSING_TIMESTAMP = MAX_TIMESTAMP  # so a missing date compares as a future date

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def get_current_time() -> datetime:
    return datetime.now(UTC)


def get_current_timestamp() -> int:
    return to_timestamp(get_current_time())


def to_timestamp(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def to_datetime(timestamp: int) -> datetime:
    return _EPOCH + timestamp * _MICROSECOND


class QueryTime(NamedTuple):
    """The time of a request.

    Attributes:
        now: The timestamp from which ages are measured.
        cutoff_time: Events and articles with a later timestamp are ignored.
    """

    now: int
    cutoff_time: int

    @classmethod
    def from_datetime(cls, now: datetime | None) -> Self:
        """Validate the ``now`` argument of a public method. ``None`` is the current time."""
        if now is None:
            # No cutoff, since an event from a clock that runs fast has still happened.
            return cls(get_current_timestamp(), MAX_TIMESTAMP)
        timestamp = to_timestamp(validate_datetime(now, "now"))
        return cls(timestamp, timestamp)

    def subtract_age(self, age: timedelta) -> int:
        """Return the timestamp that is ``age`` before ``now``, clamped to fit in int64."""
        return max(self.now - age // _MICROSECOND, -MAX_TIMESTAMP)
