"""Baseline rankers, replayed with the same point-in-time rules as the model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from abovefold.config import FeatureConfig
from abovefold.features.article import compute_age_hours
from abovefold.utils.arrays import FloatArray, IndexArray, Int64Array
from abovefold.utils.timestamps import HOUR
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.evaluation.replay import (
    TOP_K,
    Prediction,
    Predictions,
    Scores,
    group_by_timestamp,
)

RANDOM_BASELINE = "random"
COSINE_BASELINE = "cosine"

_NO_ROWS = np.empty(0, np.intp)


@dataclass(frozen=True)
class _BaselineConfig:
    trend_decay_time: int = 6 * HOUR
    # "cosine and age" subtracts age_penalty * log1p(age in hours / age_scale_hours).
    age_penalty: float = 0.15
    age_scale_hours: float = 12.0


_CONFIG = _BaselineConfig()


@dataclass(frozen=True)
class BaselineContext:
    """What a ranker may know just before an impression. Later impressions mutate its arrays."""

    user_id: str
    timestamp: int
    clicked_rows: IndexArray  # the user's earlier clicks, oldest first
    # These have one element for each article in the log.
    published: Int64Array
    click_counts: Scores  # by all users, since the log began
    decayed_click_counts: Scores

    @property
    def age_hours(self) -> Scores:
        """Each article's age. It is meaningful only for those that are already published."""
        ages = compute_age_hours(self.published, self.published, self.timestamp, FeatureConfig())
        return ages.astype(np.float64)


type Ranker = Callable[[BaselineContext], Scores]
"""Returns a score for every article in the log."""


def create_baselines(embeddings: FloatArray) -> dict[str, Ranker]:
    """Return the baselines by printed label. ``embeddings`` has a unit row for each article."""
    rng = np.random.default_rng(0)

    def score_by_cosine(context: BaselineContext) -> Scores:
        profile = embeddings[context.clicked_rows].sum(axis=0)
        scores: Scores = embeddings @ (profile / (np.linalg.norm(profile) or 1))
        return scores

    def score_by_cosine_and_age(context: BaselineContext) -> Scores:
        penalties = _CONFIG.age_penalty * np.log1p(context.age_hours / _CONFIG.age_scale_hours)
        return score_by_cosine(context) - penalties

    return {
        RANDOM_BASELINE: lambda context: rng.random(len(context.published)),
        "newest": lambda context: -context.age_hours,
        COSINE_BASELINE: score_by_cosine,
        "cosine and age": score_by_cosine_and_age,
        "popularity": lambda context: context.click_counts,
        "trending": lambda context: context.decayed_click_counts,
    }


def replay_ranker(log: ClickLog, ranker: Ranker) -> Predictions:
    """Return ``ranker``'s prediction for each impression. ``top_rows`` is unordered."""
    # A fixed permutation breaks the many ties, so that file order has no effect.
    permutation = np.random.default_rng(0).permutation(len(log.articles))
    predictions = {}
    for impression, context in iterate_contexts(log):
        scores = ranker(context)
        is_eligible = log.published < impression.timestamp
        is_eligible[context.clicked_rows] = False
        top_rows = permutation[is_eligible[permutation]]
        if len(top_rows) > TOP_K:
            top_rows = top_rows[np.argpartition(-scores[top_rows], TOP_K)[:TOP_K]]
        predictions[impression] = Prediction(scores[impression.item_rows], top_rows)
    return predictions


def iterate_contexts(log: ClickLog) -> Iterator[tuple[Impression, BaselineContext]]:
    """Yield each impression, in chronological order, with what was known just before it."""
    clicks_by_user = dict(log.histories)
    click_counts = np.zeros(len(log.articles))
    decayed_click_counts = np.zeros(len(log.articles))
    if not log.has_timestamps:  # most of an undated log's clicks are in its histories
        history_rows = np.concatenate([_NO_ROWS, *log.histories.values()])
        click_counts += np.bincount(history_rows, minlength=len(log.articles))

    previous_timestamp = log.impressions[0].timestamp
    for group in group_by_timestamp(log.impressions):
        timestamp = group[0].timestamp
        decayed_click_counts *= np.exp((previous_timestamp - timestamp) / _CONFIG.trend_decay_time)
        previous_timestamp = timestamp
        for impression in group:
            context = BaselineContext(
                user_id=impression.user_id,
                timestamp=timestamp,
                clicked_rows=clicks_by_user.get(impression.user_id, _NO_ROWS),
                published=log.published,
                click_counts=click_counts,
                decayed_click_counts=decayed_click_counts,
            )
            yield impression, context
        for impression in group:
            new_clicks = impression.clicked_rows
            earlier_clicks = clicks_by_user.get(impression.user_id, _NO_ROWS)
            clicks_by_user[impression.user_id] = np.append(earlier_clicks, new_clicks)
            click_counts[new_clicks] += 1
            decayed_click_counts[new_clicks] += 1
