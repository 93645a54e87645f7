"""The retrieval and ranking graphs, behind typed methods."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abovefold.features.assembly import CandidateFeatures
from abovefold.features.user_profile import UserProfile
from abovefold.model import signatures
from abovefold.model.artifact import USER_VOCABULARY_FILE, ModelArtifact
from abovefold.model.id_vocabulary import IdVocabulary
from abovefold.model.session import CPU_PROVIDER, OnnxSession, create_lazy_session
from abovefold.utils.arrays import FloatArray, split_into_batches

_MIN_PARALLEL_ROWS = 16_384  # below this, waking more threads costs more than it saves
_BATCH_SIZE = 4096  # bounds the memory of one graph run

type _GraphInputs = dict[str, NDArray[Any]]


class CandidateInputs(NamedTuple):
    """The scoring graphs' inputs that have one row per candidate."""

    vectors: FloatArray
    item_features: FloatArray
    features: CandidateFeatures


type ScoreFunction = Callable[[str, UserProfile, CandidateInputs], FloatArray]
"""``Scorer.score_for_top_k`` or ``Scorer.score_for_rank``."""


class Scorer:
    """Runs a model's graphs. Each score is float32, with one value per article."""

    def __init__(self, artifact: ModelArtifact, provider: str, threads: int) -> None:
        self._vector_dim = artifact.manifest.vector_dim
        self._vocabulary = IdVocabulary.from_file(artifact.verify_file(USER_VOCABULARY_FILE))
        top_k_path = artifact.verify_file(signatures.TOP_K_GRAPH.filename)
        rank_path = artifact.verify_file(signatures.RANK_GRAPH.filename)
        prior_score_path = artifact.verify_file(signatures.PRIOR_SCORE_GRAPH.filename)
        query_path = artifact.verify_file(signatures.QUERY_GRAPH.filename)
        inner_product_path = artifact.verify_file(signatures.INNER_PRODUCT_GRAPH.filename)

        self._top_k_session = OnnxSession(top_k_path, provider)
        # These read each input byte once, which costs as much as copying it to a GPU.
        self._prior_score_session = OnnxSession(prior_score_path, CPU_PROVIDER)
        self._query_session = OnnxSession(query_path, CPU_PROVIDER)
        self._inner_product_session = OnnxSession(inner_product_path, CPU_PROVIDER)
        # A first request seldom needs these.
        self._get_rank_session = create_lazy_session(rank_path, provider)
        self._get_parallel_session = create_lazy_session(inner_product_path, CPU_PROVIDER, threads)

    def compute_prior_scores(
        self, item_features: FloatArray, features: CandidateFeatures
    ) -> FloatArray:
        """Return the part of the ``top_k`` score that does not depend on the user's profile."""
        [scores] = self._prior_score_session.run(_build_feature_inputs(item_features, features))
        return scores

    def compute_query_vectors(
        self,
        user_id: str,
        profile: UserProfile,
        prior_scores: FloatArray,
        item_features: FloatArray,
    ) -> tuple[FloatArray, FloatArray]:
        """Summarize a profile for retrieval.

        Returns:
            The query vectors, of shape (query_count, vector_dim), and each article's score bias:
            its prior score plus any term that the model learned for ``user_id``.
        """
        inputs = self._build_user_inputs(user_id, profile)
        inputs[signatures.PRIOR_SCORES] = prior_scores
        inputs[signatures.ITEM_FEATURES] = item_features
        query_vectors, score_bias = self._query_session.run(inputs)
        return query_vectors, score_bias

    def compute_approximate_scores(
        self,
        query_vectors: FloatArray,
        quantized: NDArray[np.uint8],
        scales: FloatArray,
        score_bias: FloatArray,
    ) -> FloatArray:
        """Return each row's maximum int8 inner product with a query vector, plus its bias."""
        is_large = len(score_bias) > _MIN_PARALLEL_ROWS
        session = self._get_parallel_session() if is_large else self._inner_product_session
        inputs: _GraphInputs = {
            signatures.QUERY_VECTORS: query_vectors,
            signatures.QUANTIZED_VECTORS: quantized,
            signatures.SCALES: scales,
            signatures.SCORE_BIAS: score_bias,
        }
        [scores] = session.run(inputs)
        return scores

    def score_for_top_k(
        self, user_id: str, profile: UserProfile, candidates: CandidateInputs
    ) -> FloatArray:
        """Return the log-odds of a click, among all the articles in the store."""
        return self._score_in_batches(self._top_k_session, user_id, profile, candidates)

    def score_for_rank(
        self, user_id: str, profile: UserProfile, candidates: CandidateInputs
    ) -> FloatArray:
        """Return the log-odds of a click, given an impression."""
        return self._score_in_batches(self._get_rank_session(), user_id, profile, candidates)

    def _score_in_batches(
        self, session: OnnxSession, user_id: str, profile: UserProfile, candidates: CandidateInputs
    ) -> FloatArray:
        user_inputs = self._build_user_inputs(user_id, profile)
        candidate_inputs = _build_feature_inputs(candidates.item_features, candidates.features)
        candidate_inputs[signatures.CANDIDATE_VECTORS] = candidates.vectors
        scores = np.empty(len(candidates.vectors), np.float32)
        for batch in split_into_batches(len(scores), _BATCH_SIZE):
            batch_inputs = {name: values[batch] for name, values in candidate_inputs.items()}
            [scores[batch]] = session.run(user_inputs | batch_inputs)
        return scores

    def _build_user_inputs(self, user_id: str, profile: UserProfile) -> _GraphInputs:
        if not len(profile.weights):  # an entry of zero weight is padding, as in training
            profile = UserProfile(
                np.zeros((1, self._vector_dim), np.float32), np.zeros(1, np.float32)
            )
        return {
            signatures.PROFILE_VECTORS: profile.vectors,
            signatures.PROFILE_WEIGHTS: profile.weights,
            signatures.USER_INDEX: self._vocabulary.lookup_indices([user_id]),
        }


def _build_feature_inputs(item_features: FloatArray, features: CandidateFeatures) -> _GraphInputs:
    return {
        signatures.ITEM_FEATURES: item_features,
        signatures.AGE_HOURS: features.age_hours,
        signatures.TREND: features.trend,
        signatures.CTR_LIFT: features.ctr_lift,
        signatures.LONG_TERM_POPULARITY: features.long_term_popularity,
        signatures.SKIP_COUNTS: features.skip_counts,
    }
