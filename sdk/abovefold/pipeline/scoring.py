"""Exact scoring: assemble the candidates' features and run the model."""

from abovefold.config import FeatureConfig
from abovefold.data.catalog import Catalog
from abovefold.data.snapshot import Snapshot
from abovefold.features.assembly import build_candidate_features
from abovefold.features.popularity import Popularity, compute_popularity
from abovefold.model.scorer import CandidateInputs
from abovefold.pipeline.context import PipelineContext
from abovefold.pipeline.types import Candidates, Query
from abovefold.utils.arrays import IndexArray


def score_for_top_k(
    context: PipelineContext,
    catalog: Catalog,
    query: Query,
    popularity: Popularity,
    rows: IndexArray,
) -> Candidates:
    """Score ``rows`` as competitors with every article in the store."""
    inputs = _build_inputs(catalog, query, popularity, rows, context.feature_config)
    scores = context.scorer.score_for_top_k(query.user_id, query.profile, inputs)
    return Candidates(rows, inputs, scores)


def score_for_rank(
    context: PipelineContext, snapshot: Snapshot, query: Query, rows: IndexArray
) -> Candidates:
    """Score ``rows`` as the items of one impression."""
    config = context.feature_config
    popularity = compute_popularity(snapshot.events, query.user_id, query.now, rows, config)
    inputs = _build_inputs(snapshot.catalog, query, popularity, rows, config)
    scores = context.scorer.score_for_rank(query.user_id, query.profile, inputs)
    return Candidates(rows, inputs, scores)


def _build_inputs(
    catalog: Catalog, query: Query, popularity: Popularity, rows: IndexArray, config: FeatureConfig
) -> CandidateInputs:
    features = build_candidate_features(
        catalog, rows, query.features.skip_counts, popularity, query.now, config
    )
    item_features = catalog.item_features.take(rows, axis=0)
    return CandidateInputs(catalog.get_vectors(rows), item_features, features)
