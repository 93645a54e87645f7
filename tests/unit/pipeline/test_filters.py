from datetime import timedelta

import numpy as np
import pytest

from abovefold.pipeline.filters import Filters, apply_filters
from abovefold.utils.timestamps import HOUR, MAX_TIMESTAMP, QueryTime
from support.factories import NOW
from support.structures import NOW_TIMESTAMP, QUERY_TIME, make_articles, make_catalog


@pytest.fixture
def catalog():
    """Row 2 is undated and was added 3 hours ago, row 3 is in the future, and row 4 is inactive."""
    articles = make_articles(
        5,
        category=["Food", "sports", "food", "food", "food"],
        source=["A", "B", "B", "A", "A"],
        published=[NOW, NOW - timedelta(hours=2), None, NOW + timedelta(seconds=1), NOW],
    )
    catalog = make_catalog(articles, group_ids=[1, 1, 2, 3, 4], added=NOW_TIMESTAMP - 3 * HOUR)
    catalog.is_active[4] = False
    return catalog


@pytest.mark.parametrize(
    ("arguments", "expected_rows"),
    [
        ({}, [0, 1, 2]),
        ({"category": None, "ids": None, "exclude": []}, [0, 1, 2]),
        ({"category": " FOOD"}, [0, 2]),
        ({"category": ["food", "sports"], "source": "b"}, [1, 2]),
        ({"category": []}, []),
        ({"source": "unknown"}, []),
        ({"max_age": timedelta(0)}, [0]),
        ({"max_age": timedelta(hours=2)}, [0, 1]),
        ({"max_age": timedelta(hours=3)}, [0, 1, 2]),
        ({"max_age": timedelta.max}, [0, 1, 2]),
        ({"ids": ["1", "3", "4", "unknown"]}, [1]),
        ({"ids": []}, []),
        ({"exclude": ["1", "unknown"]}, [2]),
    ],
    ids=str,
)
def test_matching_rows(catalog, arguments, expected_rows):
    masks = apply_filters(catalog, Filters.from_arguments(arguments), QUERY_TIME)
    assert np.flatnonzero(masks.matching).tolist() == expected_rows
    assert np.flatnonzero(masks.visible).tolist() == [0, 1, 2]


def test_future_articles_are_visible_without_a_cutoff(catalog):
    masks = apply_filters(catalog, Filters(), QueryTime(NOW_TIMESTAMP, MAX_TIMESTAMP))
    assert np.flatnonzero(masks.matching).tolist() == [0, 1, 2, 3]


def test_filtering_does_not_modify_the_catalog(catalog):
    filters = Filters.from_arguments({"exclude": ["0"], "category": "food"})
    apply_filters(catalog, filters, QueryTime(NOW_TIMESTAMP, MAX_TIMESTAMP))
    assert catalog.get_active_ids() == ["0", "1", "2", "3"]
