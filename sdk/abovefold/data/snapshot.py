"""The view of a store that requests read."""

from typing import NamedTuple

from abovefold.data.catalog import Catalog
from abovefold.data.events import EventIndex
from abovefold.data.preferences import Preferences


class Snapshot(NamedTuple):
    """A store's contents in memory.

    It is consistent only inside the ``Repository`` block that yielded it, and only the repository
    may modify its members.
    """

    catalog: Catalog
    events: EventIndex
    preferences: Preferences
