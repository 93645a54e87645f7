"""Simulated click logs, for the demo and the tests. They do not measure real ranking quality."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from abovefold.types import Article
from abovefold.utils.arrays import IndexArray, Int64Array
from abovefold.utils.timestamps import DAY, HOUR, to_timestamp
from abovefold_trainer.data.click_log import ClickLog, Impression


@dataclass(frozen=True)
class _SimulationConfig:
    start_timestamp: int = to_timestamp(datetime(2026, 3, 2, tzinfo=UTC))
    duration: int = 4 * DAY
    max_history_length: int = 11
    impressions_per_user: int = 2
    items_per_impression: int = 12
    preferred_category_count: int = 2
    preferred_category_weight: float = 20.0  # relative to any other category
    half_exposure_age: int = 12 * HOUR  # an article this old is shown half as often as a new one


_CONFIG = _SimulationConfig()


def simulate_click_log(
    articles: Sequence[Article], *, user_count: int = 400, seed: int = 0
) -> ClickLog:
    """Simulate users who each prefer two categories, and who are shown mostly recent articles.

    Args:
        articles: The articles. Those that no user is shown or clicks are dropped.
        user_count: The number of users.
        seed: The random seed.

    Returns:
        A dated log, in which each user has a history and two impressions with one click each.
    """
    rng = np.random.default_rng(seed)
    labels = [article.category or "" for article in articles]
    categories, category_indices = np.unique(labels, return_inverse=True)
    # Half of the articles are published before the log starts, so that histories can use them.
    offsets = rng.integers(-_CONFIG.duration, _CONFIG.duration, len(articles))
    published = _CONFIG.start_timestamp + offsets
    is_pre_log = offsets < 0

    histories = {}
    impressions = []
    for user_index in range(user_count):
        user_id = f"simulated-{user_index}"
        preferred_categories = rng.permutation(len(categories))[: _CONFIG.preferred_category_count]
        is_preferred = np.isin(category_indices, preferred_categories)
        click_weights = np.where(is_preferred, _CONFIG.preferred_category_weight, 1.0)
        history_length = int(rng.integers(_CONFIG.max_history_length + 1))
        histories[user_id] = _sample_rows(rng, click_weights * is_pre_log, history_length)
        click_weights[histories[user_id]] = 0  # a clicked article is never shown again

        time_offsets = np.sort(rng.integers(_CONFIG.duration, size=_CONFIG.impressions_per_user))
        for timestamp in (_CONFIG.start_timestamp + time_offsets).tolist():
            impression = _simulate_impression(rng, user_id, timestamp, published, click_weights)
            click_weights[impression.clicked_rows] = 0
            impressions.append(impression)
    return ClickLog.from_impressions(articles, histories, impressions)


def _simulate_impression(
    rng: np.random.Generator,
    user_id: str,
    timestamp: int,
    published: Int64Array,
    click_weights: NDArray[np.float64],
) -> Impression:
    is_eligible = (published <= timestamp) & (click_weights > 0)
    exposure_weights = is_eligible / (1 + np.abs(timestamp - published) / _CONFIG.half_exposure_age)
    item_rows = _sample_rows(rng, exposure_weights, _CONFIG.items_per_impression)
    item_click_weights = np.zeros_like(click_weights)
    item_click_weights[item_rows] = click_weights[item_rows]
    clicked_rows = _sample_rows(rng, item_click_weights, 1)
    return Impression(user_id, timestamp, item_rows, np.isin(item_rows, clicked_rows))


def _sample_rows(rng: np.random.Generator, weights: NDArray[np.float64], count: int) -> IndexArray:
    """Sample up to ``count`` distinct rows, with probability proportional to ``weights``."""
    count = min(count, int(np.count_nonzero(weights)))
    return rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
