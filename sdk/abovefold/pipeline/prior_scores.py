"""Prior scores for the whole catalog: the part of the score that is independent of the profile."""

import threading

import numpy as np

from abovefold.config import FeatureConfig, RetrievalConfig
from abovefold.data.catalog import Catalog
from abovefold.data.sparse_vector import ZERO_VECTOR, SparseVector
from abovefold.features.assembly import build_candidate_features
from abovefold.features.popularity import Popularity
from abovefold.model.scorer import Scorer
from abovefold.pipeline.types import Query
from abovefold.utils.arrays import FloatArray, IndexArray


class PriorScoreCache:
    """Applies age, then trend, then skips. The first two steps are cached across requests."""

    def __init__(
        self, scorer: Scorer, feature_config: FeatureConfig, config: RetrievalConfig
    ) -> None:
        self._scorer = scorer
        self._feature_config = feature_config
        self._interval = config.prior_score_interval
        self._lock = threading.Lock()  # the threads of one batch share this cache
        self._age_key: tuple[int, int] | None = None
        self._trend_key: tuple[object, ...] | None = None
        self._age_scores = np.empty(0, np.float32)
        self._trend_scores = np.empty(0, np.float32)

    def get_scores(self, catalog: Catalog, query: Query, popularity: Popularity) -> FloatArray:
        """Return one score per catalog row. The caller must not modify the array."""
        interval_count = (query.now + self._interval - 1) // self._interval  # rounded up
        now = interval_count * self._interval
        trend = popularity.trend
        age_key = catalog.revision, now
        trend_key = age_key, trend.rows.tobytes(), trend.values.tobytes()
        with self._lock:
            if self._age_key != age_key:
                all_rows = np.arange(len(catalog))
                self._age_scores = self._score_rows(
                    catalog, all_rows, now, Popularity(), ZERO_VECTOR
                )
                self._age_key = age_key
            if self._trend_key != trend_key:
                self._trend_scores = self._rescore_rows(
                    self._age_scores, catalog, trend.rows, now, popularity, ZERO_VECTOR
                )
                self._trend_key = trend_key
            scores = self._trend_scores
        skip_counts = query.features.skip_counts
        return self._rescore_rows(scores, catalog, skip_counts.rows, now, popularity, skip_counts)

    def _rescore_rows(
        self,
        scores: FloatArray,
        catalog: Catalog,
        rows: IndexArray,
        now: int,
        popularity: Popularity,
        skip_counts: SparseVector,
    ) -> FloatArray:
        if not len(rows):
            return scores
        scores = scores.copy()
        scores[rows] = self._score_rows(catalog, rows, now, popularity, skip_counts)
        return scores

    def _score_rows(
        self,
        catalog: Catalog,
        rows: IndexArray,
        now: int,
        popularity: Popularity,
        skip_counts: SparseVector,
    ) -> FloatArray:
        features = build_candidate_features(
            catalog, rows, skip_counts, popularity, now, self._feature_config
        )
        return self._scorer.compute_prior_scores(catalog.item_features.take(rows, axis=0), features)
