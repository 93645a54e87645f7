import numpy as np
import pytest

from abovefold.config import FeatureConfig
from abovefold.features.article import UNKNOWN_CATEGORY, compute_age_hours, encode_categories
from abovefold.utils.timestamps import HOUR, MISSING_TIMESTAMP
from support.structures import make_articles


@pytest.mark.parametrize(
    ("published", "added", "expected_hours"),
    [
        pytest.param(-3 * HOUR, 0, 3, id="dated"),
        pytest.param(HOUR, 0, 0, id="within clock skew"),
        pytest.param(HOUR + 1, -2 * HOUR, 26, id="beyond clock skew"),
        pytest.param(MISSING_TIMESTAMP, -2 * HOUR, 26, id="undated"),
        pytest.param(MISSING_TIMESTAMP, 99 * HOUR, 24, id="undated and added later"),
    ],
)
def test_age(published, added, expected_hours):
    age_hours = compute_age_hours(np.array([published]), np.array([added]), 0, FeatureConfig())
    assert age_hours == pytest.approx([expected_hours])


def test_category_codes_are_one_based():
    articles = make_articles(4, category=["FOOD ", "sports", "other", None])
    codes = encode_categories(articles, ["sports", "food"])
    assert codes.tolist() == [2, 1, UNKNOWN_CATEGORY, UNKNOWN_CATEGORY]
