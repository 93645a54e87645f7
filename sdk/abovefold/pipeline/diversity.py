"""Greedy diversity re-ranking: maximal marginal relevance, a source penalty, and calibration."""

import numpy as np
from numpy.typing import NDArray

from abovefold.config import DiversityConfig
from abovefold.data.catalog import NO_LABEL, Catalog
from abovefold.pipeline.interest_clusters import InterestClusters
from abovefold.pipeline.types import Candidates
from abovefold.utils.arrays import FloatArray

_MIN_SCORE_GAP = 1e-4  # between consecutive results


def rerank_for_diversity(
    catalog: Catalog,
    candidates: Candidates,
    clusters: InterestClusters | None,
    n: int,
    diversity: float,
    config: DiversityConfig,
) -> Candidates:
    """Return the best ``n`` candidates in order, with scores adjusted to descend in that order.

    Args:
        catalog: The catalog that ``candidates`` refers to.
        candidates: The scored candidates.
        clusters: The user's interest clusters, or ``None`` for a cold-start user.
        n: The length of the result.
        diversity: A multiplier for every penalty and bonus. Zero keeps the model's order.
        config: The penalties and bonuses.
    """
    if not diversity or not len(candidates):
        return candidates.select_top(n)
    vectors = candidates.inputs.vectors
    is_cold_start = clusters is None
    similarity_factor = config.cold_start_similarity_factor if is_cold_start else 1
    similarity_penalty = np.float32(diversity * config.similarity_penalty * similarity_factor)
    category_penalty = diversity * config.cold_start_category_penalty
    categories = catalog.get_label_codes("category")[candidates.rows]
    sources = catalog.get_label_codes("source")[candidates.rows]
    source_state = SourcePenaltyState(sources, diversity, config)
    calibration_state = None
    if clusters is not None and clusters.count > 1:
        calibration_state = CalibrationState(clusters, vectors, diversity, config)

    penalized_scores = candidates.scores.copy()  # accumulates the permanent penalties
    marginal_scores = penalized_scores  # also has the terms that change with each position
    selected_indices = []
    selected_scores = []
    for _ in range(min(n, len(candidates), config.max_selections)):
        selected = marginal_scores.argmax()
        selected_indices.append(selected)
        selected_scores.append(marginal_scores[selected])
        penalized_scores[selected] = -np.inf
        # einsum, because BLAS would wake its threads for this and leave them spinning.
        cosines = np.maximum(np.einsum("ij,j->i", vectors, vectors[selected]), 0)
        penalized_scores -= similarity_penalty * cosines * cosines * cosines
        if is_cold_start and categories[selected] != NO_LABEL:
            penalized_scores[categories == categories[selected]] -= category_penalty
        marginal_scores = penalized_scores
        if source_state.has_multiple_sources:
            marginal_scores = marginal_scores - source_state.update_penalties(selected)
        if calibration_state:
            marginal_scores = marginal_scores + calibration_state.update_bonuses(selected)

    scores = _make_scores_descend(penalized_scores, selected_indices, selected_scores)
    return Candidates(candidates.rows, candidates.inputs, scores).select_top(n)


def _make_scores_descend(
    unselected_scores: FloatArray,
    selected_indices: list[np.intp],
    selected_scores: list[np.float32],
) -> FloatArray:
    """A bonus can lift a later selection above an earlier one, so cap each at its predecessor."""
    gaps = np.float32(_MIN_SCORE_GAP) * np.arange(len(selected_indices), dtype=np.float32)
    descending = np.minimum.accumulate(np.array(selected_scores) + gaps) - gaps
    overlap = max(0, unselected_scores.max() - descending[-1] + _MIN_SCORE_GAP)
    scores: FloatArray = unselected_scores - overlap
    scores[selected_indices] = descending
    return scores


class SourcePenaltyState:
    """Tracks a decayed count of the selected articles from each candidate's source."""

    def __init__(
        self, sources: NDArray[np.int32], diversity: float, config: DiversityConfig
    ) -> None:
        self.has_multiple_sources = bool((sources != sources[:1]).any())
        self._sources = sources
        self._penalty = np.float32(diversity * config.source_penalty)
        self._decay = config.source_count_decay
        self._counts = np.zeros(len(sources), np.float32)

    def update_penalties(self, selected: np.intp) -> FloatArray:
        """Record the selection of a candidate, and return every candidate's penalty."""
        self._counts *= self._decay
        if self._sources[selected] != NO_LABEL:
            self._counts += self._sources == self._sources[selected]
        return self._penalty * self._counts * self._counts


class CalibrationState:
    """Tracks how many positions each interest cluster is below its target proportion."""

    def __init__(
        self,
        clusters: InterestClusters,
        vectors: FloatArray,
        diversity: float,
        config: DiversityConfig,
    ) -> None:
        self._assignments = clusters.assign_clusters(vectors)
        self._diversity = diversity
        self._config = config
        # The last entry is for unassigned candidates. Lists are faster than arrays at this size.
        self._proportions = [*clusters.target_proportions.tolist(), 0.0]
        self._deficits = [-config.calibration_tolerance] * len(self._proportions)

    def update_bonuses(self, selected: np.intp) -> FloatArray:
        """Record the selection of a candidate, and return every candidate's bonus."""
        cluster = self._assignments[selected]
        # A position won by an unassigned article, such as a trending one, creates no deficit.
        if self._proportions[cluster]:
            for index, proportion in enumerate(self._proportions):
                self._deficits[index] += proportion
            self._deficits[cluster] -= 1
        rate = self._config.calibration_bonus
        max_bonus = self._config.max_calibration_bonus
        bonuses = [
            self._diversity * min(max(rate * deficit, 0), max_bonus) for deficit in self._deficits
        ]
        return np.array(bonuses, np.float32)[self._assignments]
