"""Counterfactual attribution: a reason's gain is the drop in score when its input is removed."""

from dataclasses import replace

import numpy as np

from abovefold.config import ExplanationConfig, FeatureConfig
from abovefold.data.catalog import Catalog
from abovefold.data.events import LIKE
from abovefold.data.preferences import DeclaredInterests
from abovefold.features.assembly import CandidateFeatures
from abovefold.features.history import build_history
from abovefold.features.user_profile import UserProfile, build_user_profile
from abovefold.model.scorer import ScoreFunction
from abovefold.pipeline.context import PipelineContext
from abovefold.pipeline.types import Candidates, Query
from abovefold.types import Reason, ReasonKind


def explain_candidates(
    context: PipelineContext,
    catalog: Catalog,
    query: Query,
    candidates: Candidates,
    score: ScoreFunction,
) -> list[tuple[Reason, ...]]:
    """Return each candidate's reasons under ``score``, in descending order of gain."""
    config = context.config.explanation
    # Re-ranking may have adjusted the scores, so compute the model's own again.
    candidates = replace(candidates, scores=score(query.user_id, query.profile, candidates.inputs))
    reasons = _attribute_to_profile(context, catalog, query, candidates, score)
    features = candidates.inputs.features
    for kind, counterfactual in _build_counterfactual_features(features, config).items():
        if all(map(np.array_equal, counterfactual, features, strict=True)):
            continue
        inputs = candidates.inputs._replace(features=counterfactual)
        gains = candidates.scores - score(query.user_id, query.profile, inputs)
        for index in np.flatnonzero(gains >= config.min_feature_gain):
            reasons[index].append(Reason(kind, float(gains[index])))
    return [tuple(_sort_by_gain(candidate_reasons)) for candidate_reasons in reasons]


def _build_counterfactual_features(
    features: CandidateFeatures, config: ExplanationConfig
) -> dict[ReasonKind, CandidateFeatures]:
    zeros = np.zeros_like(features.trend)
    baseline_ages = np.maximum(features.age_hours, config.baseline_age_hours)
    return {
        "fresh": features._replace(age_hours=baseline_ages),
        "trending": features._replace(trend=zeros),
        "popular": features._replace(ctr_lift=zeros, long_term_popularity=zeros),
    }


def _attribute_to_profile(
    context: PipelineContext,
    catalog: Catalog,
    query: Query,
    candidates: Candidates,
    score: ScoreFunction,
) -> list[list[Reason]]:
    """Test the profile entries that are nearest to each candidate."""
    config = context.config.explanation
    cosines = np.einsum("ij,kj->ik", candidates.inputs.vectors, query.profile.vectors)
    cosines *= query.profile.weights > 0
    nearest_entries = np.argsort(-cosines, axis=1)[:, : config.max_attribution_candidates]
    is_related = np.take_along_axis(cosines, nearest_entries, 1) >= config.min_cosine
    reasons: list[list[Reason]] = [[] for _ in range(len(candidates))]
    for entry in np.unique(nearest_entries[is_related]).tolist():
        indices = np.flatnonzero(((nearest_entries == entry) & is_related).any(1))
        affected = candidates.take(indices)
        profile, reason = _remove_profile_entry(catalog, query, entry, context.feature_config)
        gains = affected.scores - score(query.user_id, profile, affected.inputs)
        for index, gain in zip(indices, gains, strict=True):
            if gain >= config.min_profile_gain:
                reasons[index].append(replace(reason, gain=float(gain)))
    return [_sort_by_gain(candidate)[: config.max_profile_reasons] for candidate in reasons]


def _remove_profile_entry(
    catalog: Catalog, query: Query, entry: int, config: FeatureConfig
) -> tuple[UserProfile, Reason]:
    """Return the profile had the user undone ``entry``, and a reason that names the entry."""
    history = query.features.history
    interests = query.interests
    interest_index = entry - len(history.rows)
    if interests and interest_index >= 0:
        texts = list(interests.texts)
        reason = Reason("interest", gain=0, interest=texts.pop(interest_index))
        interests = DeclaredInterests(texts, np.delete(interests.vectors, interest_index, 0))
    else:
        row = history.rows[entry]
        kind: ReasonKind = "like" if history.kinds[entry] == LIKE else "click"
        reason = Reason(kind, gain=0, article=catalog.get_article(row))
        events = query.events.compress(query.events["article_row"] != row)
        history = build_history(events, query.now, config)
    return build_user_profile(history, catalog.get_vectors(history.rows), interests, config), reason


def _sort_by_gain(reasons: list[Reason]) -> list[Reason]:
    return sorted(reasons, key=lambda reason: -reason.gain)
