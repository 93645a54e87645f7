import numpy as np
import pytest

from abovefold.config import RetrievalConfig
from abovefold.data.events import CLICK
from abovefold.pipeline.inner_product_search import InnerProductSearch
from abovefold.pipeline.interest_clusters import InterestClusters
from abovefold.pipeline.retrieval import (
    backfill_interest_clusters,
    backfill_sources,
    needs_source_backfill,
    retrieve_candidates,
)
from support.reference_scorer import ReferenceScorer
from support.structures import (
    make_articles,
    make_candidates,
    make_catalog,
    make_eligibility,
    make_floats,
    make_query,
    make_rows,
)

CONFIG = RetrievalConfig(candidate_count=4, cold_start_candidate_count=6, backfill_batch_size=2)
AXES = np.eye(3, dtype=np.float32)
TWO_CLUSTERS = InterestClusters(AXES[:2], make_floats([0.7, 0.3]), assignment_cosine=0.35)


def make_search(catalog):
    """Search along the first axis. Among equal matches, the lower row wins."""
    bias = make_floats(-0.01 * np.arange(len(catalog)))
    query_vectors = AXES[:1, : catalog.quantized.shape[1]]
    return InnerProductSearch(ReferenceScorer(), catalog, query_vectors, bias, CONFIG)


def make_source_catalog(sources):
    """``sources`` has one letter for each row, or a hyphen for no source."""
    names = [None if letter == "-" else letter for letter in sources]
    return make_catalog(make_articles(len(names), source=names))


@pytest.mark.parametrize(
    ("events", "n", "expected_count"), [([(0, 0, CLICK)], 1, 4), ([], 1, 6), ([], 5, 10)]
)
def test_candidate_count_depends_on_user_and_n(events, n, expected_count):
    catalog = make_catalog(make_articles(20))
    query = make_query(catalog, events)
    rows = retrieve_candidates(make_search(catalog), make_eligibility(catalog), query, n, CONFIG)
    assert rows.tolist() == list(range(expected_count))


@pytest.mark.parametrize(
    ("rows", "clusters", "expected_backfill"),
    [
        pytest.param([0, 1, 2], TWO_CLUSTERS, [7, 8], id="absent cluster"),
        pytest.param([0, 1, 2, 7, 8], TWO_CLUSTERS, [9, 10], id="under-represented cluster"),
        pytest.param([0, 1, 2, 7, 8, 9], TWO_CLUSTERS, [], id="represented clusters"),
        pytest.param([0, 1, 2], None, [], id="cold start"),
    ],
)
def test_cluster_backfill(rows, clusters, expected_backfill):
    axis_indices = [0, 0, 0, 0, 2, 2, 1, 1, 1, 1, 1]
    catalog = make_catalog(make_articles(len(axis_indices)), vectors=AXES[axis_indices])
    eligibility = make_eligibility(catalog, exclude=["6"])
    actual = backfill_interest_clusters(
        make_search(catalog), eligibility, catalog, make_rows(*rows), clusters, CONFIG
    )
    assert actual.tolist() == rows + expected_backfill


@pytest.mark.parametrize(
    ("sources", "expected_backfill"),
    [
        pytest.param("AAAAABBBCCCDDDEE", [5, 6, 8, 9, 11, 12], id="three batches at most"),
        pytest.param("AAABABCA", [5, 6], id="minor source is kept"),
        pytest.param("ABCDEE", [], id="no dominant source"),
        pytest.param("----AA", [], id="missing source never dominates"),
        pytest.param("AAAAAA", [], id="no other source"),
    ],
)
def test_source_backfill(sources, expected_backfill):
    catalog = make_source_catalog(sources)
    search = make_search(catalog)
    actual = backfill_sources(search, make_eligibility(catalog), catalog, np.arange(4), CONFIG)
    assert actual.tolist() == expected_backfill


@pytest.mark.parametrize(
    ("sources", "last_score", "expected"),
    [("ABAB", 3, False), ("ABAB", 2.5, True), ("AAAA", 4, True)],
)
def test_source_backfill_runs_only_if_it_can_change_the_result(sources, last_score, expected):
    catalog = make_source_catalog(sources)
    candidates = make_candidates(catalog, [4, 3, 2, 1])
    ranked = make_candidates(catalog, [4, last_score])
    assert needs_source_backfill(catalog, candidates, ranked) == expected
