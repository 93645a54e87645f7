"""The NCF paper's train/test splits. Both ignore time, so they return undated logs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from abovefold.errors import InputError
from abovefold.utils.arrays import IndexArray, Mask
from abovefold_trainer.data.click_log import ClickLog, Impression, UndatedImpression

TEST_NEGATIVE_COUNT = 99  # the negatives that each leave-one-out test click is ranked against
TEST_FRACTION = 0.2  # the fraction of (user, article) pairs that the random split holds out

_NEGATIVES_PER_CLICK = 4  # in the random split of a log that has only clicks


@dataclass(frozen=True)
class Split:
    """Training and test logs over the same articles.

    Attributes:
        train: The training log.
        test: The test log. A user's history in it is their training clicks.
        train_pairs: The training pairs as one impression per user, if the negatives are fixed.
    """

    train: ClickLog
    test: ClickLog
    train_pairs: ClickLog | None = None

    @property
    def test_labels(self) -> Mask:
        """The labels of all test items, in impression order."""
        return np.concatenate([impression.is_clicked for impression in self.test.impressions])


def split_leave_one_out(log: ClickLog, seed: int) -> Split:
    """Hold out each user's latest click.

    Each test impression has that click first, then ``TEST_NEGATIVE_COUNT`` articles that only
    other users clicked. Articles with no clicks are dropped.

    Raises:
        InputError: No user has enough clicked and unclicked articles.
    """
    rng = np.random.default_rng(seed)
    clicks_by_user = _get_distinct_clicks(log)
    clicked_rows = np.unique(np.concatenate([np.empty(0, np.intp), *clicks_by_user.values()]))
    articles = [log.articles[row] for row in clicked_rows]
    train_clicks = {}
    test_impressions = {}
    for user_id, original_rows in clicks_by_user.items():
        rows = clicked_rows.searchsorted(original_rows)
        if 1 < len(rows) <= len(articles) - TEST_NEGATIVE_COUNT:
            train_clicks[user_id] = rows[:-1]
            negatives = _sample_negatives(rng, len(articles), rows, TEST_NEGATIVE_COUNT)
            test_impressions[user_id] = [_concatenate_items(rows[-1:], negatives)]
        else:
            train_clicks[user_id] = rows
    if not test_impressions:
        raise InputError(
            f"leave-one-out requires a user with 2 clicks "
            f"and {TEST_NEGATIVE_COUNT} unclicked articles"
        )
    return Split(
        ClickLog.from_clicks(articles, train_clicks),
        ClickLog.from_undated_impressions(articles, train_clicks, test_impressions),
    )


def split_randomly(log: ClickLog, seed: int) -> Split:
    """Hold out each (user, article) pair with probability ``TEST_FRACTION``.

    A user's negatives are the articles that they skipped and never clicked. If the log has no
    skips, negatives are sampled.

    Raises:
        InputError: The training or the test set lacks positives or negatives.
    """
    rng = np.random.default_rng(seed)
    train_items, test_items = _split_pairs(log, rng)
    _check_both_classes(train_items)
    _check_both_classes(test_items)

    # Shuffled, since a test click is as likely to be early as late.
    histories = {
        user_id: rng.permutation(rows[is_clicked])
        for user_id, (rows, is_clicked) in train_items.items()
    }
    non_empty_histories = {user_id: rows for user_id, rows in histories.items() if len(rows)}
    train_log = ClickLog.from_clicks(log.articles, non_empty_histories)
    train_impressions = [
        _add_negatives(impression, train_items[impression.user_id])
        for impression in train_log.impressions
    ]
    return Split(
        replace(train_log, impressions=train_impressions),
        _build_pair_log(log, histories, test_items),
        _build_pair_log(log, {}, train_items),
    )


def _get_distinct_clicks(log: ClickLog) -> dict[str, IndexArray]:
    """Return the clicks that leave-one-out splits, for each user who has any."""
    # MIND's impressions are from a later week than its histories, so the article's age would
    # identify the held-out click.
    if log.has_timestamps and any(len(rows) for rows in log.histories.values()):
        clicks_by_user = log.histories
    else:
        user_ids = log.impression_indices_by_user
        clicks_by_user = {user_id: log.get_clicked_rows(user_id) for user_id in user_ids}
    return {
        user_id: _deduplicate_rows(rows) for user_id, rows in clicks_by_user.items() if len(rows)
    }


def _split_pairs(
    log: ClickLog, rng: np.random.Generator
) -> tuple[dict[str, UndatedImpression], dict[str, UndatedImpression]]:
    """Return each user's training items and test items."""
    has_skips = not all(impression.is_clicked.all() for impression in log.impressions)
    train_items = {}
    test_items = {}
    for user_id in log.impression_indices_by_user:
        positives = _deduplicate_rows(log.get_clicked_rows(user_id))
        if has_skips:
            shown_rows = [impression.item_rows for impression in log.get_user_impressions(user_id)]
            negatives = np.setdiff1d(np.concatenate([positives, *shown_rows]), positives)
        else:
            negative_count = _NEGATIVES_PER_CLICK * len(positives)
            negatives = _sample_negatives(rng, len(log.articles), positives, negative_count)
        rows, is_clicked = _concatenate_items(positives, negatives)
        is_test = rng.random(len(rows)) < TEST_FRACTION
        if not is_test.all():
            train_items[user_id] = (rows[~is_test], is_clicked[~is_test])
        if is_test.any():
            test_items[user_id] = (rows[is_test], is_clicked[is_test])
    return train_items, test_items


def _check_both_classes(items_by_user: Mapping[str, UndatedImpression]) -> None:
    has_positive = any(is_clicked.any() for _, is_clicked in items_by_user.values())
    has_negative = not all(is_clicked.all() for _, is_clicked in items_by_user.values())
    if not (has_positive and has_negative):
        raise InputError(
            "the log is too small to split: the training and test sets both require positives "
            "and negatives"
        )


def _build_pair_log(
    log: ClickLog,
    histories: Mapping[str, IndexArray],
    items_by_user: Mapping[str, UndatedImpression],
) -> ClickLog:
    impressions_by_user = {user_id: [items] for user_id, items in items_by_user.items()}
    return ClickLog.from_undated_impressions(log.articles, histories, impressions_by_user)


def _add_negatives(impression: Impression, user_items: UndatedImpression) -> Impression:
    """Append the negatives among ``user_items`` to an impression that has only a click."""
    user_rows, is_positive = user_items
    item_rows, is_clicked = _concatenate_items(impression.item_rows, user_rows[~is_positive])
    return replace(impression, item_rows=item_rows, is_clicked=is_clicked)


def _concatenate_items(positives: IndexArray, negatives: IndexArray) -> UndatedImpression:
    rows = np.concatenate([positives, negatives])
    return rows, np.arange(len(rows)) < len(positives)


def _deduplicate_rows(rows: IndexArray) -> IndexArray:
    """Keep the first occurrence of each row, in order."""
    return np.fromiter(dict.fromkeys(rows.tolist()), np.intp)


def _sample_negatives(
    rng: np.random.Generator, article_count: int, positives: IndexArray, count: int
) -> IndexArray:
    """Return up to ``count`` distinct rows that are not in ``positives``."""
    sample_size = min(article_count, count + len(positives))
    rows = rng.choice(article_count, sample_size, replace=False)
    return rows[~np.isin(rows, positives)][:count]
