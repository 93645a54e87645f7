import pytest

from abovefold.data.events import CLICK, SKIP
from abovefold.utils.timestamps import MAX_TIMESTAMP, QueryTime
from support.structures import make_articles, make_catalog, make_query


@pytest.mark.parametrize(("cutoff_time", "visible_count"), [(10, 1), (MAX_TIMESTAMP, 2)])
def test_query_has_only_the_events_up_to_the_cutoff(cutoff_time, visible_count):
    catalog = make_catalog(make_articles(3), vectors=[[127], [254], [0]])
    events = [(10, 0, CLICK), (10, 2, SKIP), (11, 1, CLICK), (11, 2, SKIP)]
    query = make_query(catalog, events, time=QueryTime(now=10, cutoff_time=cutoff_time))
    assert query.profile.vectors.tolist() == [[127], [254]][:visible_count]
    assert query.features.skip_counts.values.tolist() == [visible_count]
