import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold.config import DiversityConfig
from abovefold.pipeline.diversity import rerank_for_diversity
from abovefold.pipeline.interest_clusters import InterestClusters
from support.structures import (
    make_articles,
    make_candidates,
    make_catalog,
    make_floats,
    make_unit_vectors,
)

AXES = np.eye(3, dtype=np.float32)
ONE_CLUSTER = InterestClusters(AXES[:1], make_floats([1]), assignment_cosine=0.35)
TWO_CLUSTERS = InterestClusters(AXES[:2], make_floats([0.7, 0.3]), assignment_cosine=0.35)
CONFIG = DiversityConfig()
NO_SIMILARITY_PENALTY = DiversityConfig(similarity_penalty=0)


def rerank(scores, vectors, clusters=ONE_CLUSTER, n=100, diversity=1, config=CONFIG, **fields):
    catalog = make_catalog(make_articles(len(scores), **fields), vectors=vectors)
    candidates = make_candidates(catalog, scores)
    ranked = rerank_for_diversity(catalog, candidates, clusters, n, diversity, config)
    assert candidates.scores.tolist() == make_floats(scores).tolist()  # the input is unmodified
    return ranked


def test_zero_diversity_keeps_the_scores():
    ranked = rerank([1, 3, 2], AXES[[0, 0, 0]], n=2, diversity=0)
    assert ranked.rows.tolist() == [1, 2]
    assert ranked.scores.tolist() == [3, 2]


def test_similarity_penalty_accumulates():
    ranked = rerank([3, 2.9, 2.8, 2.7], AXES[[0, 0, 0, 1]])
    assert ranked.rows.tolist() == [0, 3, 1, 2]
    assert ranked.scores == pytest.approx([3, 2.7, 2.9 - 0.35, 2.8 - 2 * 0.35])


@pytest.mark.parametrize(("cosine", "penalty"), [(0.6, 2 * 0.35 * 0.6**3), (-0.6, 0)])
def test_similarity_penalty_is_cubic_and_scales_with_diversity(cosine, penalty):
    ranked = rerank([1, 0], [[1, 0, 0], [cosine, 0.8, 0]], diversity=2)
    assert ranked.scores[1] == pytest.approx(-penalty, abs=2e-3)


def test_source_penalty_is_quadratic_in_the_decayed_count():
    ranked = rerank(
        [4, 3, 2, 1, 0], np.eye(5), config=NO_SIMILARITY_PENALTY, source=[*"AAA", None, None]
    )
    assert ranked.scores == pytest.approx([4, 3 - 0.15, 2 - 0.15 * 1.9**2, 1, 0])


def test_single_source_is_not_penalized():
    assert rerank([3, 2, 1], AXES, source="AAA").scores == pytest.approx([3, 2, 1])


def test_category_penalty_applies_only_to_cold_start_users():
    categories = ["food", "food", None]
    assert rerank([3, 2.9, 2.8], AXES, category=categories).rows.tolist() == [0, 1, 2]
    ranked = rerank([3, 2.9, 2.8], AXES, clusters=None, category=categories)
    assert ranked.rows.tolist() == [0, 2, 1]
    assert ranked.scores[2] == pytest.approx(2.9 - 0.7)


def test_cold_start_similarity_penalty_is_larger():
    assert rerank([1, 0], AXES[[0, 0]], clusters=None).scores[1] == pytest.approx(-16 * 0.35)


@pytest.mark.parametrize(("score_gap", "expected_count"), [(1, 3), (6.5, 0)])
def test_calibration_reaches_the_target_within_the_maximum_bonus(score_gap, expected_count):
    scores = [score_gap] * 10 + [0] * 10
    vectors = AXES[[0] * 10 + [1] * 10]
    ranked = rerank(scores, vectors, TWO_CLUSTERS, n=10, config=NO_SIMILARITY_PENALTY)
    assert (ranked.rows >= 10).sum() == expected_count


def test_unassigned_articles_create_no_deficit():
    scores = [1, 1, 1, 1, 0.9, 0.9]
    vectors = AXES[[2, 2, 2, 2, 0, 1]]
    ranked = rerank(scores, vectors, TWO_CLUSTERS, n=4, config=NO_SIMILARITY_PENALTY)
    assert ranked.rows.tolist() == [0, 1, 2, 3]


@given(
    scores=st.lists(st.integers(-5, 5), min_size=1, max_size=20),
    n=st.integers(1, 25),
    diversity=st.sampled_from([0.1, 1, 100]),
    clusters=st.sampled_from([None, ONE_CLUSTER, TWO_CLUSTERS]),
)
def test_result_is_a_prefix_of_the_full_ranking(scores, n, diversity, clusters):
    vectors = make_unit_vectors(len(scores), 3)
    sources = ["AAB"[row % 3] for row in range(len(scores))]
    config = DiversityConfig(max_selections=8)
    complete = rerank(scores, vectors, clusters, len(scores), diversity, config, source=sources)
    ranked = rerank(scores, vectors, clusters, n, diversity, config, source=sources)
    assert sorted(complete.rows) == list(range(len(scores)))
    assert complete.rows[0] == np.argmax(scores)
    assert (np.diff(complete.scores) <= 0).all()
    assert ranked.rows.tolist() == complete.rows[:n].tolist()
