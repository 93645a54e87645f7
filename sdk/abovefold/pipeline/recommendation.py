"""``top_k`` and ``rank``, stage by stage."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from abovefold.data.events import SKIP
from abovefold.data.snapshot import Snapshot
from abovefold.features.popularity import Popularity, TrendCache
from abovefold.pipeline.context import PipelineContext
from abovefold.pipeline.diversity import rerank_for_diversity
from abovefold.pipeline.eligibility import build_eligibility
from abovefold.pipeline.explanations import explain_candidates
from abovefold.pipeline.filters import FilterMasks, Filters, apply_filters
from abovefold.pipeline.hydration import hydrate_query
from abovefold.pipeline.interest_clusters import cluster_interests
from abovefold.pipeline.results import build_recommendations
from abovefold.pipeline.retrieval import (
    backfill_interest_clusters,
    backfill_sources,
    needs_source_backfill,
    prepare_search,
    retrieve_candidates,
)
from abovefold.pipeline.scoring import score_for_rank, score_for_top_k
from abovefold.types import Recommendation
from abovefold.utils.concurrency import run_in_threads
from abovefold.utils.timestamps import QueryTime

_MAX_BATCH_THREADS = 2  # more would only contend for the GIL


class TopKRequest(NamedTuple):
    """The validated arguments of ``Recommender.top_k``, except the user."""

    n: int
    time: QueryTime
    filters: Filters
    diversity: float
    explain: bool


def recommend_top_k(
    context: PipelineContext,
    snapshot: Snapshot,
    request: TopKRequest,
    filter_masks: FilterMasks,
    trends: TrendCache,
    user_id: str,
) -> list[Recommendation]:
    """Return one user's recommendations. ``filter_masks`` and ``trends`` are shared by a batch."""
    catalog = snapshot.catalog
    config = context.config
    n = request.n
    if not n or not len(catalog):
        return []

    # Hydrate the query.
    query = hydrate_query(snapshot, user_id, request.time, context.feature_config)
    popularity = Popularity(trend=trends.get_trend(user_id))
    clusters = None
    if request.diversity:
        clusters = cluster_interests(query.profile, config.interest_clusters)

    # Filter.
    mutes = snapshot.preferences.get_active_mutes(user_id, query.now)
    seen_rows = query.events["article_row"][query.events["kind"] != SKIP]
    eligibility = build_eligibility(catalog, filter_masks, mutes, context.keyword_filters)
    eligibility = eligibility.exclude_rows(seen_rows)

    # Retrieve.
    search = prepare_search(context, catalog, query, popularity)
    rows = retrieve_candidates(search, eligibility, query, n, config.retrieval)
    rows = backfill_interest_clusters(
        search, eligibility, catalog, rows, clusters, config.retrieval
    )

    # Score and re-rank.
    candidates = score_for_top_k(context, catalog, query, popularity, rows)
    ranked = rerank_for_diversity(
        catalog, candidates, clusters, n, request.diversity, config.diversity
    )

    # Backfill under-represented sources, only when that can change the result.
    if request.diversity and needs_source_backfill(catalog, candidates, ranked):
        new_rows = backfill_sources(search, eligibility, catalog, rows, config.retrieval)
        if len(new_rows):
            backfill = score_for_top_k(context, catalog, query, popularity, new_rows)
            candidates = candidates.concatenate(backfill)
            ranked = rerank_for_diversity(
                catalog, candidates, clusters, n, request.diversity, config.diversity
            )

    # Explain.
    reasons = None
    if request.explain:
        reasons = explain_candidates(
            context, catalog, query, ranked, context.scorer.score_for_top_k
        )
    return build_recommendations(
        catalog, ranked.rows, ranked.scores, displayable=eligibility.displayable, reasons=reasons
    )


def recommend_top_k_batch(
    context: PipelineContext,
    snapshot: Snapshot,
    request: TopKRequest,
    user_ids: Sequence[str],
    threads: int,
) -> list[list[Recommendation]]:
    """Run ``recommend_top_k`` for each of ``user_ids``, computing what they share once."""
    filter_masks = apply_filters(snapshot.catalog, request.filters, request.time)
    trends = TrendCache(snapshot.events, request.time.now, context.feature_config)
    tasks = [
        partial(recommend_top_k, context, snapshot, request, filter_masks, trends, user_id)
        for user_id in user_ids
    ]
    return run_in_threads(tasks, min(threads, _MAX_BATCH_THREADS))


def rank_articles(
    context: PipelineContext,
    snapshot: Snapshot,
    user_id: str,
    article_ids: Sequence[str],
    time: QueryTime,
    *,
    explain: bool,
) -> list[Recommendation]:
    """Score exactly ``article_ids``, with no filtering, retrieval or re-ranking."""
    catalog = snapshot.catalog
    rows = np.array([catalog.get_row(article_id) for article_id in article_ids], np.intp)
    query = hydrate_query(snapshot, user_id, time, context.feature_config)
    ranked = score_for_rank(context, snapshot, query, rows).select_top(len(rows))
    reasons = None
    if explain:
        reasons = explain_candidates(context, catalog, query, ranked, context.scorer.score_for_rank)
    return build_recommendations(catalog, ranked.rows, ranked.scores, reasons=reasons)
