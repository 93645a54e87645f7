from datetime import timedelta

import pytest

from abovefold.config import FeatureConfig
from abovefold.data.sparse_vector import SparseVector
from abovefold.features.assembly import build_candidate_features
from abovefold.features.popularity import Popularity
from support.factories import NOW
from support.structures import NOW_TIMESTAMP, make_articles, make_catalog, make_floats, make_rows


def make_feature(value):
    return SparseVector(make_rows(1), make_floats([value]))


def test_each_feature_is_gathered_into_its_own_column():
    catalog = make_catalog(make_articles(2, published=[None, NOW - timedelta(hours=5)]))
    popularity = Popularity(make_feature(1), make_feature(2), make_feature(3))
    features = build_candidate_features(
        catalog, make_rows(1, 0), make_feature(4), popularity, NOW_TIMESTAMP, FeatureConfig()
    )
    assert features.age_hours == pytest.approx([5, 24])
    assert features.trend.tolist() == [1, 0]
    assert features.ctr_lift.tolist() == [2, 0]
    assert features.long_term_popularity.tolist() == [3, 0]
    assert features.skip_counts.tolist() == [4, 0]
