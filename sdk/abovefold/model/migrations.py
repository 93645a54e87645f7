"""Upgrades of the manifests of released formats. A released migration never changes."""

from abovefold.model.artifact_format import ManifestFields
from abovefold.utils.timestamps import DAY, HOUR

_FORMAT_1_FEATURES = {
    "max_history_length": 100,
    "max_history_events": 400,
    "max_explicit_feedback": 32,
    "history_decay_time": 60 * DAY,
    "recency_boost": 1.5,
    "click_weight": 1.0,
    "like_weight": 3.0,
    "dislike_weight": -2.0,
    "dislike_discount": 0.75,
    "dislike_min_cosine": 0.1,
    "dislike_max_cosine": 0.5,
    "min_interest_weight": 3.0,
    "min_interest_fraction": 0.25,
    "undated_age": DAY,
    "max_skip_events": 8192,
    "half_saturation_user_count": 12,
    "trend_decay_time": 3 * HOUR // 2,
    "trend_window": 12 * HOUR,
    "trend_max_events": 2048,
    "trend_pseudo_count": 30,
    "trend_reference_fraction": 1 / 300,
    "ctr_lift_window": 2 * DAY,
    "ctr_lift_max_events": 65_536,
    "ctr_lift_pseudo_count": 2,
    "long_term_decay_time": 5 * DAY,
    "long_term_window": 30 * DAY,
    "long_term_max_events": 131_072,
    "long_term_reference_count": 0.05,
}


def add_feature_config(fields: ManifestFields) -> ManifestFields:
    """Format 1 to 2, for models and runs: add the constants that format 1 was trained with."""
    return fields | {"features": dict(_FORMAT_1_FEATURES)}
