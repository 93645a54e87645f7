"""``search`` and ``similar``: nearest neighbors by text embedding."""

from typing import NamedTuple

import numpy as np

from abovefold.data.embedding_index import EmbeddingIndex
from abovefold.data.events import DISLIKE
from abovefold.data.snapshot import Snapshot
from abovefold.pipeline.context import PipelineContext
from abovefold.pipeline.eligibility import build_eligibility
from abovefold.pipeline.filters import Filters, apply_filters
from abovefold.pipeline.hydration import hydrate_query
from abovefold.pipeline.results import build_recommendations
from abovefold.pipeline.scoring import score_for_rank
from abovefold.types import Recommendation
from abovefold.utils.arrays import FloatArray, IndexArray, argsort_descending
from abovefold.utils.timestamps import QueryTime


class SearchRequest(NamedTuple):
    """The validated arguments that ``Recommender.search`` and ``similar`` share."""

    n: int
    user_id: str | None
    time: QueryTime
    filters: Filters


def search_by_embedding(
    context: PipelineContext,
    snapshot: Snapshot,
    index: EmbeddingIndex,
    request: SearchRequest,
    embedding: FloatArray,
    excluded_rows: IndexArray | None = None,
) -> list[Recommendation]:
    """Return the eligible articles with the highest cosine to the unit vector ``embedding``."""
    catalog = snapshot.catalog
    config = context.config.search
    row_count = len(catalog)
    if not request.n or not row_count:
        return []

    # Hydrate the query, if the search is personalized.
    query = None
    mutes = []
    if request.user_id is not None:
        query = hydrate_query(snapshot, request.user_id, request.time, context.feature_config)
        mutes = snapshot.preferences.get_active_mutes(request.user_id, query.now)

    # Filter.
    filter_masks = apply_filters(catalog, request.filters, request.time)
    eligibility = build_eligibility(catalog, filter_masks, mutes, context.keyword_filters)
    if excluded_rows is not None:
        eligibility = eligibility.exclude_rows(excluded_rows)
    if query:
        history = query.features.history
        eligibility = eligibility.exclude_rows(history.rows[history.kinds == DISLIKE])

    # Retrieve.
    approximate_scores = context.scorer.compute_approximate_scores(
        embedding[None],
        index.quantized[:row_count],
        index.scales[:row_count],
        score_bias=np.zeros(row_count, np.float32),
    )
    rows = np.flatnonzero(eligibility.mask)
    candidate_count = max(config.candidate_count, 2 * request.n)
    rows = eligibility.select_top_k(rows, approximate_scores[rows], candidate_count)

    # Score.
    scores = np.einsum("ij,j->i", index.get_embeddings(rows), embedding)
    if query:
        personal_scores = score_for_rank(context, snapshot, query, rows).scores
        scores += config.personalization_weight * personal_scores
    order = argsort_descending(scores)[: request.n]
    return build_recommendations(
        catalog, rows[order], scores[order], displayable=eligibility.displayable
    )


def search_by_article(
    context: PipelineContext,
    snapshot: Snapshot,
    index: EmbeddingIndex,
    request: SearchRequest,
    article_id: str,
) -> list[Recommendation]:
    """Return the nearest neighbors of ``article_id``, excluding it and its duplicates."""
    rows = np.array([snapshot.catalog.get_row(article_id)])
    [embedding] = index.get_embeddings(rows)
    return search_by_embedding(context, snapshot, index, request, embedding, excluded_rows=rows)
