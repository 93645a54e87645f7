import numpy as np
import pytest

from abovefold import Mute
from abovefold.config import RetrievalConfig
from abovefold.model.artifact import ModelArtifact
from abovefold.model.scorer import Scorer
from abovefold.model.session import CPU_PROVIDER
from abovefold.pipeline.inner_product_search import InnerProductSearch
from support.reference_scorer import ReferenceScorer
from support.structures import (
    make_articles,
    make_catalog,
    make_eligibility,
    make_floats,
    make_unit_vectors,
)

ROW_COUNT = 1000
QUERY = make_floats([[10, 0]])
MATCHING_VECTOR = [1, 0]
DESCENDING_BIAS = -np.arange(ROW_COUNT, dtype=np.float32)


def make_orthogonal_catalog(*, matching_rows=(), titles=("Title",) * ROW_COUNT):
    vectors = np.tile([0, 1], (ROW_COUNT, 1))
    vectors[list(matching_rows)] = MATCHING_VECTOR
    return make_catalog(make_articles(ROW_COUNT, title=titles), vectors=vectors)


def make_search(catalog, bias, scorer=None, queries=QUERY, **config):
    scorer = scorer or ReferenceScorer()
    return InnerProductSearch(scorer, catalog, queries, bias, RetrievalConfig(**config))


@pytest.mark.parametrize("seed", range(5))
def test_lossless_pruning_equals_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    catalog = make_catalog(make_articles(ROW_COUNT), vectors=make_unit_vectors(ROW_COUNT, 8, seed))
    queries = 2 * make_unit_vectors(3, 8, seed + 100)
    bias = make_floats(-40 * rng.random(ROW_COUNT))
    eligibility = make_eligibility(catalog).exclude_mask(rng.random(ROW_COUNT) < 0.3)
    scores = (catalog.get_vectors(np.arange(ROW_COUNT)) @ queries.T).max(axis=1) + bias
    expected = [row for row in np.argsort(-scores) if eligibility.mask[row]][:30]

    scorer = ReferenceScorer()
    search = make_search(catalog, bias, scorer, queries, pruning_cosine=2)
    assert search.find_top_rows(eligibility, 30).tolist() == expected
    assert sum(scorer.scored_row_counts) < ROW_COUNT / 2


def test_pruning_keeps_rows_that_a_close_match_could_lift():
    scorer = ReferenceScorer()
    catalog = make_orthogonal_catalog(matching_rows=[23, 24])
    bias = DESCENDING_BIAS.copy()
    bias[[23, 24]] = [-23, -23.5]  # the threshold is -17, and a close match adds 0.6 * 10
    bias[:17] = -17
    search = make_search(catalog, bias, scorer)
    assert search.find_top_rows(make_eligibility(catalog), 2).tolist() == [23, 0]
    assert scorer.scored_row_counts == [24]


def test_pruned_rows_are_searched_when_mutes_leave_too_few():
    titles = ["Tea" if row == 0 or row >= 900 else "Cup" for row in range(ROW_COUNT)]
    catalog = make_orthogonal_catalog(titles=titles)
    eligibility = make_eligibility(catalog, [Mute("word", "cup")])
    search = make_search(catalog, DESCENDING_BIAS)
    assert search.find_top_rows(eligibility, 3).tolist() == [0, 900, 901]


def test_full_scan_is_reused():
    scorer = ReferenceScorer()
    catalog = make_orthogonal_catalog(matching_rows=[500, 700])
    search = make_search(catalog, np.zeros(ROW_COUNT, np.float32), scorer)
    assert search.find_top_rows(make_eligibility(catalog, exclude=["0"]), 1).tolist() == [500]
    assert search.find_top_rows(make_eligibility(catalog, ids=["1", "700"]), 1).tolist() == [700]
    assert scorer.scored_row_counts == [ROW_COUNT]


def test_row_limit_prefers_the_latest_rows():
    catalog = make_orthogonal_catalog(matching_rows=[0, 995])
    search = make_search(catalog, np.zeros(ROW_COUNT, np.float32))
    assert search.find_top_rows(make_eligibility(catalog), 1, max_scored_rows=10).tolist() == [995]


def test_no_eligible_row_gives_no_result():
    catalog = make_orthogonal_catalog()
    search = make_search(catalog, DESCENDING_BIAS)
    assert search.find_top_rows(make_eligibility(catalog, ids=[]), 5).tolist() == []


def test_multi_threaded_scan_finds_exact_matches(tiny_models):
    row_count = 16_400  # above 16,384, the scan uses several threads
    vectors = make_unit_vectors(row_count, 96)
    catalog = make_catalog(make_articles(row_count), vectors=vectors)
    expected = [0, 8191, 8192, row_count - 1]
    scorer = Scorer(ModelArtifact(tiny_models[0]), CPU_PROVIDER, threads=2)
    search = make_search(catalog, np.zeros(row_count, np.float32), scorer, vectors[expected])
    assert sorted(search.find_top_rows(make_eligibility(catalog), 4)) == expected
