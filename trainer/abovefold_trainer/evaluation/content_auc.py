"""Content AUC: ranking quality without the effect of age, for a log with no skips.

Each click is ranked against the user's unread articles from the preceding week, in a single-user
store in which every article has the same date.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from abovefold import Recommender
from abovefold.types import ProgressCallback
from abovefold.utils.arrays import FloatArray, IndexArray
from abovefold.utils.timestamps import DAY, HOUR, to_datetime
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.evaluation.baselines import Ranker, iterate_contexts
from abovefold_trainer.evaluation.metrics import MetricArray, compute_auc
from abovefold_trainer.evaluation.replay import Replay, Scores

_MIN_EARLIER_CLICKS = 3
_MIN_ARTICLE_AGE = HOUR // 60  # an earlier click is usually by the user who posted the article
_NEGATIVE_WINDOW = 7 * DAY


@dataclass(frozen=True)
class ContentQuery:
    """The clicks of one impression, and the articles that they are ranked against."""

    positive_rows: IndexArray
    negative_rows: IndexArray

    @property
    def rows(self) -> IndexArray:
        return np.concatenate([self.positive_rows, self.negative_rows])

    def compute_auc(self, scores: Scores) -> float:
        """``scores`` is parallel to ``rows``."""
        return compute_auc(scores, np.arange(len(scores)) < len(self.positive_rows))


type ContentQueries = Mapping[Impression, ContentQuery]


def build_content_queries(log: ClickLog) -> ContentQueries:
    """Return the queries in chronological order. A log with skips or without times has none."""
    has_skips = not all(impression.is_clicked.all() for impression in log.impressions)
    if has_skips or not log.has_timestamps:
        return {}
    return dict(_iterate_queries(log))


def score_model(
    log: ClickLog,
    queries: ContentQueries,
    recommender: Recommender,
    embeddings: FloatArray,
    progress: ProgressCallback,
) -> MetricArray:
    """Return the AUC of ``rank`` for each query. ``recommender`` must be empty."""
    common_date = to_datetime(int(log.published.min()))
    articles = [replace(article, published=common_date) for article in log.articles]
    replay = Replay(replace(log, articles=articles), recommender, embeddings=embeddings)
    auc_by_impression = {}
    for impression in replay.iterate_single_user():
        if query := queries.get(impression):
            scores = replay.score_rows(impression, query.rows)
            auc_by_impression[impression] = query.compute_auc(scores)
            progress(len(auc_by_impression), len(queries))
    return np.array([auc_by_impression[impression] for impression in queries])


def score_baseline(log: ClickLog, queries: ContentQueries, ranker: Ranker) -> MetricArray:
    """Return the AUC of ``ranker`` for each query. It must not depend on age or on other users."""
    values = []
    for impression, context in iterate_contexts(log):
        if query := queries.get(impression):
            values.append(query.compute_auc(ranker(context)[query.rows]))
    return np.array(values)


def _iterate_queries(log: ClickLog) -> Iterator[tuple[Impression, ContentQuery]]:
    rows_by_date = np.argsort(log.published, kind="stable")
    sorted_dates = log.published[rows_by_date]
    for impression, context in iterate_contexts(log):
        if len(context.clicked_rows) < _MIN_EARLIER_CLICKS:
            continue
        now = impression.timestamp
        clicked_rows = impression.clicked_rows
        positive_rows = clicked_rows[now - log.published[clicked_rows] > _MIN_ARTICLE_AGE]
        start, end = sorted_dates.searchsorted([now - _NEGATIVE_WINDOW, now])
        recent_rows = rows_by_date[start:end]
        read_rows = np.concatenate([context.clicked_rows, clicked_rows])
        negative_rows = recent_rows[~np.isin(recent_rows, read_rows)]
        if len(positive_rows) and len(negative_rows):
            yield impression, ContentQuery(positive_rows, negative_rows)
