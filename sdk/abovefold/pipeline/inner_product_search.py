"""Pruned int8 inner-product search over the catalog."""

import numpy as np

from abovefold.config import RetrievalConfig
from abovefold.data.catalog import Catalog
from abovefold.model.scorer import Scorer
from abovefold.pipeline.eligibility import Eligibility
from abovefold.utils.arrays import FloatArray, IndexArray, estimate_score_threshold


class InnerProductSearch:
    """Ranks rows by approximate score: the best inner product with a query vector, plus a bias.

    Most articles are too old for even a close match to offset their bias, and are never scored.
    """

    def __init__(
        self,
        scorer: Scorer,
        catalog: Catalog,
        query_vectors: FloatArray,
        score_bias: FloatArray,
        config: RetrievalConfig,
    ) -> None:
        self._scorer = scorer
        self._catalog = catalog
        self._query_vectors = query_vectors
        self._score_bias = score_bias
        self._config = config
        self._max_query_norm = float(np.sqrt(np.square(query_vectors).sum(axis=1).max()))
        self._all_scores: FloatArray | None = None

    def with_query_vectors(self, unit_vectors: FloatArray) -> InnerProductSearch:
        """Return a search for ``unit_vectors``, scaled to this search's longest query vector."""
        query_vectors = self._max_query_norm * unit_vectors
        return InnerProductSearch(
            self._scorer, self._catalog, query_vectors, self._score_bias, self._config
        )

    def find_top_rows(
        self, eligibility: Eligibility, count: int, *, max_scored_rows: int | None = None
    ) -> IndexArray:
        """Return the best ``count`` eligible rows, preferring the latest ``max_scored_rows``."""
        max_match_score = self._config.pruning_cosine * self._max_query_norm
        threshold = estimate_score_threshold(self._score_bias, count, eligibility.mask)
        min_bias = threshold - max_match_score
        rows = np.flatnonzero(eligibility.mask & (self._score_bias >= min_bias))
        if max_scored_rows is not None:
            rows = rows[-max_scored_rows:]
        top_rows = eligibility.select_top_k(rows, self._compute_scores(rows), count)
        if len(top_rows) == count:
            return top_rows

        # Duplicates and muted keywords left too few, so search the pruned rows as well.
        remaining = eligibility.exclude_rows(top_rows)
        rows = np.flatnonzero(remaining.mask & (self._score_bias < min_bias))
        more_rows = remaining.select_top_k(rows, self._compute_scores(rows), count - len(top_rows))
        return np.concatenate([top_rows, more_rows])

    def _compute_scores(self, rows: IndexArray) -> FloatArray:
        if not len(rows):
            return np.empty(0, np.float32)
        catalog = self._catalog
        row_count = len(catalog)
        if self._all_scores is None and len(rows) > self._config.full_scan_fraction * row_count:
            self._all_scores = self._scorer.compute_approximate_scores(
                self._query_vectors,
                catalog.quantized[:row_count],
                catalog.scales[:row_count],
                self._score_bias,
            )
        if self._all_scores is not None:
            return self._all_scores.take(rows)
        return self._scorer.compute_approximate_scores(
            self._query_vectors,
            catalog.quantized.take(rows, axis=0),
            catalog.scales.take(rows),
            self._score_bias.take(rows),
        )
