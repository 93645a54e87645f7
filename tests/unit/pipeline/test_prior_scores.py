"""``ReferenceScorer``'s prior score is trend - skips - age in hours / 10."""

from datetime import timedelta

import pytest

from abovefold.config import FeatureConfig, RetrievalConfig
from abovefold.data.events import SKIP
from abovefold.data.sparse_vector import SparseVector
from abovefold.features.popularity import Popularity
from abovefold.pipeline.prior_scores import PriorScoreCache
from abovefold.utils.timestamps import QueryTime
from support.factories import NOW
from support.reference_scorer import ReferenceScorer
from support.structures import make_articles, make_catalog, make_floats, make_query, make_rows


def make_dated_catalog(*ages_in_hours):
    dates = [NOW - timedelta(hours=hours) for hours in ages_in_hours]
    return make_catalog(make_articles(len(dates), published=dates))


CATALOG = make_dated_catalog(0, 10, 20)


@pytest.fixture
def scorer():
    return ReferenceScorer()


@pytest.fixture
def get_scores(scorer):
    cache = PriorScoreCache(scorer, FeatureConfig(), RetrievalConfig())

    def get_scores(catalog=CATALOG, *, minutes=0, trend=None, skipped_rows=()):
        time = QueryTime.from_datetime(NOW + timedelta(minutes=minutes))
        query = make_query(catalog, [(0, row, SKIP) for row in skipped_rows], time=time)
        trend = trend or {}
        trend_vector = SparseVector(make_rows(*trend), make_floats(list(trend.values())))
        return cache.get_scores(catalog, query, Popularity(trend=trend_vector))

    return get_scores


def test_time_is_rounded_up_to_the_interval(get_scores, scorer):
    assert get_scores(minutes=-9) == pytest.approx([0, -1, -2])
    assert get_scores(minutes=0) == pytest.approx([0, -1, -2])
    assert scorer.scored_row_counts == [3]
    assert get_scores(minutes=1)[0] == pytest.approx(-1 / 60)


def test_only_trending_and_skipped_rows_are_scored_again(get_scores, scorer):
    assert get_scores(trend={1: 5, 2: 5}) == pytest.approx([0, 4, 3])
    assert get_scores(trend={1: 5, 2: 5}, skipped_rows=[2]) == pytest.approx([0, 4, 2])
    assert scorer.scored_row_counts == [3, 2, 1]


def test_requests_do_not_affect_each_other(get_scores):
    get_scores(trend={1: 5}, skipped_rows=[0, 1])
    assert get_scores(trend={1: 5}) == pytest.approx([0, 4, -2])
    assert get_scores(trend={1: 7}) == pytest.approx([0, 6, -2])
    assert get_scores(trend={2: 7}) == pytest.approx([0, -1, 5])
    assert get_scores(skipped_rows=[0]) == pytest.approx([-1, -1, -2])
    assert get_scores() == pytest.approx([0, -1, -2])


def test_new_catalog_revision_invalidates_the_cache(get_scores):
    get_scores(trend={1: 5})
    assert get_scores(make_dated_catalog(30, 30, 30), trend={1: 5}) == pytest.approx([-3, 2, -3])
