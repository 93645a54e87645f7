from abovefold import HistoryEntry
from abovefold.data.events import CLICK, LIKE, SKIP
from abovefold.data.preferences import Preferences
from abovefold.data.snapshot import Snapshot
from abovefold.services.history import list_history
from abovefold.utils.timestamps import to_datetime
from support.structures import make_articles, make_catalog, make_event_index


def test_history_is_newest_first_and_omits_deleted_articles():
    articles = make_articles(2)
    catalog = make_catalog(articles)
    catalog.delete_articles(["1"])
    events = make_event_index({"me": [(1, 0, CLICK), (2, 0, LIKE), (3, 1, SKIP)]})
    snapshot = Snapshot(catalog, events, Preferences())
    click = HistoryEntry(articles[0], "click", to_datetime(1))
    like = HistoryEntry(articles[0], "like", to_datetime(2))
    assert list_history(snapshot, "me") == [like, click]
    assert list_history(snapshot, "me", n=1) == [like]
    assert list_history(snapshot, "me", n=0) == []
    assert list_history(snapshot, "me", n=1, kind="click") == [click]
    assert list_history(snapshot, "unknown") == []
