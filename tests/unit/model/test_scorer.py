"""The starter's graphs, on random vectors."""

import numpy as np
import pytest

from abovefold.data.quantization import quantize_rows
from abovefold.features.assembly import CandidateFeatures
from abovefold.features.user_profile import UserProfile
from abovefold.model.artifact import ModelArtifact
from abovefold.model.scorer import CandidateInputs, Scorer
from abovefold.model.session import CPU_PROVIDER
from abovefold.utils.arrays import split_into_batches
from support.reference_scorer import ReferenceScorer
from support.structures import make_floats, make_unit_vectors

VECTOR_DIM = 96
PROFILE = UserProfile(make_unit_vectors(3, VECTOR_DIM, seed=1), make_floats([1, 3, -2]))


@pytest.fixture(scope="module")
def scorer(tiny_models):
    return Scorer(ModelArtifact(tiny_models[0]), CPU_PROVIDER, threads=2)


def make_inputs(vectors, **values):
    zeros = np.zeros(len(vectors), np.float32)
    columns = {name: zeros + values.get(name, 0) for name in CandidateFeatures._fields}
    return CandidateInputs(vectors, zeros[:, None], CandidateFeatures(**columns))


def test_parallel_scan_equals_the_single_threaded_scan(scorer):
    row_count = 16_385  # the fewest that are scanned in parallel
    quantized, scales = quantize_rows(make_unit_vectors(row_count, VECTOR_DIM))
    bias = np.linspace(-1, 1, row_count, dtype=np.float32)
    queries = PROFILE.vectors
    scores = scorer.compute_approximate_scores(queries, quantized, scales, bias)
    batch_scores = [
        scorer.compute_approximate_scores(queries, quantized[batch], scales[batch], bias[batch])
        for batch in split_into_batches(row_count, 8192)
    ]
    np.testing.assert_allclose(scores, np.concatenate(batch_scores), atol=1e-6)
    exact_scores = ReferenceScorer().compute_approximate_scores(queries, quantized, scales, bias)
    np.testing.assert_allclose(scores, exact_scores, atol=0.02)


def test_scores_do_not_depend_on_batch_boundaries(scorer):
    vectors = make_unit_vectors(4100, VECTOR_DIM)
    scores = scorer.score_for_rank("me", PROFILE, make_inputs(vectors))
    last_scores = scorer.score_for_rank("me", PROFILE, make_inputs(vectors[-10:]))
    assert scores[-10:] == pytest.approx(last_scores, abs=1e-5)


@pytest.mark.parametrize(
    ("feature", "top_k_sign", "rank_sign"),
    [
        ("age_hours", -1, -1),
        ("skip_counts", -1, -1),
        ("trend", 1, 1),
        ("ctr_lift", 0, 1),
        ("long_term_popularity", 0, 1),
    ],
)
def test_each_feature_moves_the_score_in_its_direction(scorer, feature, top_k_sign, rank_sign):
    vectors = make_unit_vectors(1, VECTOR_DIM)
    for score, sign in (scorer.score_for_top_k, top_k_sign), (scorer.score_for_rank, rank_sign):
        before = score("me", PROFILE, make_inputs(vectors))
        after = score("me", PROFILE, make_inputs(vectors, **{feature: 2}))
        assert np.sign(after - before).tolist() == [sign]


def test_empty_profile_gives_finite_scores(scorer):
    profile = UserProfile(np.empty((0, VECTOR_DIM), np.float32), make_floats([]))
    scores = scorer.score_for_top_k("me", profile, make_inputs(make_unit_vectors(2, VECTOR_DIM)))
    assert np.isfinite(scores).all()
