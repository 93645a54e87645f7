"""Article features: age and category."""

from collections.abc import Iterable, Sequence

import numpy as np

from abovefold.config import FeatureConfig
from abovefold.types import Article
from abovefold.utils.arrays import FloatArray, Int64Array
from abovefold.utils.text import normalize_label
from abovefold.utils.timestamps import HOUR

UNKNOWN_CATEGORY = 0

_MAX_CLOCK_SKEW = HOUR  # a publication time further in the future is treated as missing


def get_effective_dates(published: Int64Array, fallback: Int64Array, now: int) -> Int64Array:
    """Return the ``published`` timestamps, or ``fallback`` where one is missing or future."""
    return np.where(published <= now + _MAX_CLOCK_SKEW, published, fallback)


def compute_age_hours(
    published: Int64Array, added: Int64Array, now: int, config: FeatureConfig
) -> FloatArray:
    """Return each article's age. An undated one was ``config.undated_age`` old when ``added``."""
    dates = get_effective_dates(published, np.minimum(added, now) - config.undated_age, now)
    age_hours: FloatArray = np.maximum(now - dates, 0).astype(np.float32) * np.float32(1 / HOUR)
    return age_hours


def encode_categories(articles: Iterable[Article], categories: Sequence[str]) -> Int64Array:
    """Return each article's one-based index in ``categories``, or ``UNKNOWN_CATEGORY``."""
    code_by_label = {label: code for code, label in enumerate(categories, 1)}
    labels = (normalize_label(article.category) for article in articles)
    return np.array([code_by_label.get(label, UNKNOWN_CATEGORY) for label in labels], np.int64)
