"""Upgrades of ``run.json`` from released formats. A released migration never changes."""

from abovefold.model.artifact_format import ManifestFields
from abovefold.model.migrations import add_feature_config

_FORMAT_1_MODEL_CONFIG = {
    "hidden_dim": 32,
    "max_mlp_score": 0.5,
    "smoothing_prior": 2.0,
    "mean_vector_damping": 0.05,
    "query_vector_count": 8,
    "query_refinement_steps": 2,
    "query_reference_cosine": 0.7,
    "dislike_reference_cosine": 0.55,
    "dislike_linear_slope": 0.25,
    "skip_penalty": 0.5,
    "age_scale_hours": 12,
    "fresh_hours": 14,
    "stale_hours": 168,
}


def add_fitted_constants(fields: ManifestFields) -> ManifestFields:
    """Format 1 to 2: add the feature and model constants that format 1 was trained with."""
    return add_feature_config(fields) | {"model": dict(_FORMAT_1_MODEL_CONFIG)}
