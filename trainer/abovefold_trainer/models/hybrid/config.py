"""Frozen hyperparameters of the hybrid architecture."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class HybridModelConfig:
    """The constants of the score. A run saves them by field name, and export traces them."""

    hidden_dim: int = 32
    max_mlp_score: float = 0.5  # bounded, since retrieval omits this term
    smoothing_prior: float = 2.0  # pseudo-count of unrelated articles in every profile
    mean_vector_damping: float = 0.05  # keeps the mean of an incoherent profile short

    query_vector_count: int = 8
    query_refinement_steps: int = 2
    query_reference_cosine: float = 0.7  # approximate scores are most accurate at this cosine

    # Priors: a click log has no dislikes to learn these from.
    dislike_reference_cosine: float = 0.55  # one dislike halves the mean attention weight here
    dislike_linear_slope: float = 0.25  # the linear approximation of that penalty, for retrieval

    skip_penalty: float = 0.5
    age_scale_hours: int = 12
    fresh_hours: int = 14  # freshness decay is flat below this age
    stale_hours: int = 7 * 24  # and flat again above this one


@dataclass(frozen=True, kw_only=True)
class HybridDatasetConfig:
    """Negative sampling and feature precomputation."""

    impression_negative_count: int = 32
    catalog_negative_count: int = 128
    # A catalog negative is sampled with weight 1 / (recency_offset + later articles).
    recency_offset: int = 50
    max_popularity_snapshots: int = 16_384  # in a longer log, adjacent impressions share one


@dataclass(frozen=True, kw_only=True)
class HybridLossConfig:
    """Loss weights and regularization. The impression softmax has weight 1."""

    sampled_softmax_weight: float = 0.6
    masked_history_weight: float = 4.0  # histories have many times more clicks than impressions
    history_mask_rate: float = 0.6
    history_negative_count: int = 256
    logq_correction_weight: float = 0.3  # the fraction of popularity that vectors must explain

    embedding_dropout: float = 0.3
    category_dropout: float = 0.15  # so that articles of unknown category are ranked by topic
    popularity_dropout: float = 0.4  # so that the model also serves a single-user store
    ctr_lift_dropout: float = 0.05  # additional, since some apps record no skips

    item_bias_penalty: float = 0.03  # L2, since what attracts clicks changes from day to day
    l2_sp_penalty: float = 200.0  # divided by the click count, so it dominates on a small log
    scalar_learning_rate_multiplier: int = 5  # a scalar moves further than a matrix entry
