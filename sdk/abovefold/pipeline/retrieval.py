"""Candidate retrieval: the few hundred articles that get an exact score."""

import numpy as np

from abovefold.config import RetrievalConfig
from abovefold.data.catalog import NO_LABEL, Catalog
from abovefold.features.popularity import Popularity
from abovefold.pipeline.context import PipelineContext
from abovefold.pipeline.eligibility import Eligibility
from abovefold.pipeline.inner_product_search import InnerProductSearch
from abovefold.pipeline.interest_clusters import InterestClusters
from abovefold.pipeline.types import Candidates, Query
from abovefold.utils.arrays import IndexArray


def prepare_search(
    context: PipelineContext, catalog: Catalog, query: Query, popularity: Popularity
) -> InnerProductSearch:
    """Compute the user's query vectors, and a score bias for every article."""
    prior_scores = context.prior_scores.get_scores(catalog, query, popularity)
    query_vectors, score_bias = context.scorer.compute_query_vectors(
        query.user_id, query.profile, prior_scores, catalog.item_features[: len(catalog)]
    )
    return InnerProductSearch(
        context.scorer, catalog, query_vectors, score_bias, context.config.retrieval
    )


def retrieve_candidates(
    search: InnerProductSearch,
    eligibility: Eligibility,
    query: Query,
    n: int,
    config: RetrievalConfig,
) -> IndexArray:
    """Return the rows with the best approximate scores, for a list of ``n``."""
    is_cold_start = query.profile.is_cold_start
    count = config.cold_start_candidate_count if is_cold_start else config.candidate_count
    return search.find_top_rows(eligibility, max(count, 2 * n))


def backfill_interest_clusters(
    search: InnerProductSearch,
    eligibility: Eligibility,
    catalog: Catalog,
    rows: IndexArray,
    clusters: InterestClusters | None,
    config: RetrievalConfig,
) -> IndexArray:
    """Return ``rows``, followed by more for each of the ``clusters`` that has too few."""
    if clusters is None or clusters.count < 2:
        return rows
    assignments = clusters.assign_clusters(catalog.get_vectors(rows))
    counts = np.bincount(assignments, minlength=clusters.count)[: clusters.count]
    centroids = clusters.centroids[counts < config.min_candidates_per_cluster]
    if not len(centroids):
        return rows
    more_rows = search.with_query_vectors(centroids).find_top_rows(
        eligibility.exclude_rows(rows),
        config.backfill_batch_size * len(centroids),
        max_scored_rows=config.cluster_backfill_max_rows,
    )
    return np.concatenate([rows, more_rows])


def needs_source_backfill(catalog: Catalog, candidates: Candidates, ranked: Candidates) -> bool:
    """Return whether an article outside ``candidates`` could enter the re-ranked list.

    It could if penalties pushed the last score below the median, or if there is only one source.
    """
    if not len(candidates):
        return False
    higher_count = np.count_nonzero(candidates.scores > ranked.scores[-1])
    sources = catalog.get_label_codes("source")[candidates.rows]
    return bool(2 * higher_count >= len(candidates) or (sources == sources[0]).all())


def backfill_sources(
    search: InnerProductSearch,
    eligibility: Eligibility,
    catalog: Catalog,
    rows: IndexArray,
    config: RetrievalConfig,
) -> IndexArray:
    """Return new rows, each batch excluding the sources that dominated the previous one."""
    sources = catalog.get_label_codes("source")
    batches = [np.empty(0, np.intp)]
    for _ in range(config.source_backfill_max_batches):
        counts = np.bincount(sources[rows])
        dominant_sources = np.flatnonzero(counts > config.max_source_fraction * len(rows))
        dominant_sources = dominant_sources[dominant_sources != NO_LABEL]
        if not len(dominant_sources):
            break
        eligibility = eligibility.exclude_rows(rows)
        for source in dominant_sources.tolist():
            eligibility = eligibility.exclude_mask(sources == source)
        rows = search.find_top_rows(eligibility, config.backfill_batch_size)
        batches.append(rows)
    return np.concatenate(batches)
