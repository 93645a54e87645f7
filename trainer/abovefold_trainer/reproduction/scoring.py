"""Scores for a split's test items, from models and from baselines."""

from collections.abc import Iterator

import numpy as np
from lightning_fabric import Fabric

from abovefold.config import FeatureConfig
from abovefold.data.events import EventIndex
from abovefold.features.popularity import compute_popularity
from abovefold.utils.arrays import FloatArray
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.splits import Split
from abovefold_trainer.training.preparation import prepare_training_data
from abovefold_trainer.training.trainer import Trainer

# These labels are printed, and are keys in the JSON output.
POPULARITY_BASELINE = "popularity"
RECENT_POPULARITY_BASELINE = "recent popularity"
LOOKUP_BASELINE = "article-id lookup"

_LOOKUP_PSEUDO_COUNT = 0.5
_NO_USER_ID = ""  # no user has it, so no user's events are excluded


def score_after_each_epoch(
    split: Split, config: TrainingConfig, fabric: Fabric
) -> Iterator[tuple[int, FloatArray]]:
    """Train for ``config.epochs`` with no early stopping, as the paper does.

    Yields:
        Each epoch from 1, and the scores of the test items after it.
    """
    builder = config.architecture.load_builder()
    if split.train_pairs and config.architecture.is_pointwise:
        data = prepare_training_data(split.train_pairs, config, fabric)
        dataset = builder.build_labelled_dataset(data)
    else:
        dataset = builder.build_dataset(prepare_training_data(split.train, config, fabric))
    trainer = Trainer(builder, dataset, len(dataset), config, fabric)
    score_test_items = builder.build_test_scorer(dataset, split.test)
    while trainer.epoch_count < config.epochs:
        trainer.train_epoch()
        yield trainer.epoch_count, score_test_items(trainer.get_eval_module()).cpu().numpy()


def score_baselines(split: Split) -> dict[str, FloatArray]:
    """Return the test items' scores from baselines that use neither the user nor the text."""
    test_log = split.test
    now = test_log.impressions[0].timestamp
    rows = np.concatenate([impression.item_rows for impression in test_log.impressions])
    events = EventIndex()
    events.add_events(
        (user_id, test_log.get_history_events(user_id)) for user_id in test_log.histories
    )
    clicked_rows = events.all_events.get_range(None, now)["article_row"]
    click_counts = np.bincount(clicked_rows, minlength=len(test_log.articles))
    scores = {POPULARITY_BASELINE: click_counts[rows].astype(np.float32)}
    if split.train_pairs:
        impressions = split.train_pairs.impressions
        skipped_rows = [impression.item_rows[~impression.is_clicked] for impression in impressions]
        skip_counts = np.bincount(np.concatenate(skipped_rows), minlength=len(click_counts))
        odds = (click_counts + _LOOKUP_PSEUDO_COUNT) / (skip_counts + _LOOKUP_PSEUDO_COUNT)
        scores[LOOKUP_BASELINE] = np.log(odds, dtype=np.float32)[rows]
    else:
        popularity = compute_popularity(events, _NO_USER_ID, now, rows, FeatureConfig())
        scores[RECENT_POPULARITY_BASELINE] = popularity.long_term.gather(rows)
    return scores
