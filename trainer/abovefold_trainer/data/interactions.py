"""Groups the rows of an interaction table into impressions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abovefold.types import Article
from abovefold.utils.arrays import IndexArray, Int64Array, Mask
from abovefold.utils.timestamps import HOUR
from abovefold_trainer.data.click_log import ClickLog, Impression, sort_by_timestamp

_CLICK_ATTRIBUTION_WINDOW = HOUR  # the maximum delay from an impression to its click


@dataclass(frozen=True)
class Interactions:
    """Parallel arrays, with one element for each row of the table."""

    user_indices: IndexArray
    article_rows: IndexArray
    is_clicked: Mask
    timestamps: Int64Array | None
    impression_keys: IndexArray | None  # equal for a user's rows that are one impression

    def select_rows(self, selection: IndexArray | Mask) -> Interactions:
        return Interactions(
            self.user_indices[selection],
            self.article_rows[selection],
            self.is_clicked[selection],
            None if self.timestamps is None else self.timestamps[selection],
            None if self.impression_keys is None else self.impression_keys[selection],
        )

    def sort_by_user_and_time(self) -> Interactions:
        """The sort is stable, so file order breaks ties."""
        if self.timestamps is None:
            return self.select_rows(np.argsort(self.user_indices, kind="stable"))
        return self.select_rows(np.lexsort([self.timestamps, self.user_indices]))


def build_click_log(
    interactions: Interactions, user_ids: Sequence[str], articles: Sequence[Article]
) -> ClickLog:
    """Build a log from rows in file order. ``interactions.user_indices`` index ``user_ids``."""
    interactions = interactions.sort_by_user_and_time()
    if interactions.timestamps is not None:
        if interactions.impression_keys is None:
            timestamps = _attribute_clicks(interactions, interactions.timestamps)
            interactions = replace(interactions, timestamps=timestamps).sort_by_user_and_time()
        return ClickLog(articles, {}, sort_by_timestamp(_group_rows(interactions, user_ids)))

    if interactions.is_clicked.all():
        clicks_by_user = {
            user_ids[interactions.user_indices[run.start]]: interactions.article_rows[run]
            for run in _find_equal_runs(interactions.user_indices)
        }
        return ClickLog.from_clicks(articles, clicks_by_user)

    impressions_by_user = defaultdict(list)
    for impression in _group_rows(interactions, user_ids):
        undated_impression = (impression.item_rows, impression.is_clicked)
        impressions_by_user[impression.user_id].append(undated_impression)
    return ClickLog.from_undated_impressions(articles, {}, impressions_by_user)


def _attribute_clicks(interactions: Interactions, timestamps: Int64Array) -> Int64Array:
    """Return ``timestamps``, with each separately logged click moved to its impression's time.

    ``interactions`` must be sorted by user and time.
    """
    users = interactions.user_indices
    articles = interactions.article_rows
    is_clicked = interactions.is_clicked

    # A click is standalone if the user has no unclicked row with the same timestamp.
    starts_group = (users[1:] != users[:-1]) | (timestamps[1:] != timestamps[:-1])
    group_indices = np.cumsum(np.r_[False, starts_group])
    is_standalone_click = ~np.isin(group_indices, group_indices[~is_clicked], kind="table")

    # In this order, a click directly follows the user's previous row for the same article.
    order = np.lexsort((articles, users))
    positions = np.flatnonzero(is_standalone_click[order[1:]])
    previous_indices = order[positions]
    click_indices = order[positions + 1]
    is_attributed = (
        (users[click_indices] == users[previous_indices])
        & (articles[click_indices] == articles[previous_indices])
        & ~is_clicked[previous_indices]
        & (timestamps[click_indices] - timestamps[previous_indices] <= _CLICK_ATTRIBUTION_WINDOW)
    )
    attributed_timestamps = timestamps.copy()
    attributed_timestamps[click_indices[is_attributed]] = timestamps[
        previous_indices[is_attributed]
    ]
    return attributed_timestamps


def _group_rows(interactions: Interactions, user_ids: Sequence[str]) -> Iterator[Impression]:
    """Yield impressions sorted by user and time, given ``interactions`` in that order."""
    keys = _get_grouping_keys(interactions)
    for user_run in _find_equal_runs(interactions.user_indices):
        user_id = user_ids[interactions.user_indices[user_run.start]]
        order = user_run.start + np.argsort(keys[user_run], kind="stable")
        groups = (order[run] for run in _find_equal_runs(keys[order]))
        for indices in sorted(groups, key=lambda indices: indices[0]):
            yield _build_impression(interactions, indices, user_id)


def _get_grouping_keys(interactions: Interactions) -> NDArray[Any]:
    if interactions.impression_keys is not None:
        return interactions.impression_keys
    if interactions.timestamps is not None:
        return interactions.timestamps
    # The number of earlier clicks, which groups each click with the skips before it.
    earlier_click_counts: NDArray[Any] = interactions.is_clicked.cumsum() - interactions.is_clicked
    return earlier_click_counts


def _build_impression(interactions: Interactions, indices: IndexArray, user_id: str) -> Impression:
    # An article may have one row for its display and another for its click.
    article_rows = interactions.article_rows[indices].tolist()
    is_clicked_by_row = dict.fromkeys(article_rows, False)
    for row in compress(article_rows, interactions.is_clicked[indices].tolist()):
        is_clicked_by_row[row] = True
    timestamps = interactions.timestamps
    return Impression(
        user_id,
        timestamp=0 if timestamps is None else int(timestamps[indices[0]]),
        item_rows=np.array(list(is_clicked_by_row), np.int32),
        is_clicked=np.array(list(is_clicked_by_row.values())),
    )


def _find_equal_runs(values: NDArray[Any]) -> Iterator[slice]:
    """Yield a slice for each run of consecutive equal ``values``."""
    boundaries = np.flatnonzero(values[1:] != values[:-1]) + 1
    for start, stop in pairwise([0, *boundaries.tolist(), len(values)]):
        yield slice(start, stop)
