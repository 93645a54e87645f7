"""Frozen configuration for features and for each stage of the pipeline.

Durations are in microseconds. Scores, and the penalties and bonuses on them, are log-odds.
"""

from dataclasses import dataclass

from abovefold.utils.timestamps import DAY, HOUR


@dataclass(frozen=True, kw_only=True)
class FeatureConfig:
    """The constants that define the model's inputs.

    Weights are fitted to these values, so they are saved with each run and model under the field
    names. Changing a default affects only new models. Every count must be positive.
    """

    max_history_length: int = 100
    max_history_events: int = 400  # clicks, and as many likes and dislikes, that are searched
    max_explicit_feedback: int = 32  # likes, and as many dislikes, kept beyond the history length
    history_decay_time: int = 60 * DAY
    recency_boost: float = 1.5  # extra weight of the latest article; it halves for each earlier one

    # Priors: a click log has no likes, dislikes or declared interests to learn these from.
    click_weight: float = 1.0
    like_weight: float = 3.0
    dislike_weight: float = -2.0
    dislike_discount: float = 0.75  # on earlier similar clicks, per unit of dislike weight
    dislike_min_cosine: float = 0.1  # the discount is zero here and rises linearly
    dislike_max_cosine: float = 0.5  # to its full value here
    min_interest_weight: float = 3.0
    min_interest_fraction: float = 0.25  # of the positive history weight, for all interests

    undated_age: int = DAY  # the age of an undated article when it is added
    max_skip_events: int = 8192  # the latest events in which skips are counted

    half_saturation_user_count: int = 12  # other users at which popularity has half its weight
    trend_decay_time: int = 3 * HOUR // 2
    trend_window: int = 12 * HOUR
    trend_max_events: int = 2048
    trend_pseudo_count: int = 30  # clicks on other articles
    trend_reference_fraction: float = 1 / 300  # of all clicks; the feature is log1p(fraction / it)
    ctr_lift_window: int = 2 * DAY
    ctr_lift_max_events: int = 65_536
    ctr_lift_pseudo_count: int = 2  # clicks at the expected rate
    long_term_decay_time: int = 5 * DAY
    long_term_window: int = 30 * DAY
    long_term_max_events: int = 131_072
    long_term_reference_count: float = 0.05  # the feature is log1p(decayed count / it)


@dataclass(frozen=True, kw_only=True)
class RetrievalConfig:
    """Candidate retrieval for ``top_k``."""

    candidate_count: int = 288
    cold_start_candidate_count: int = 512  # diversity re-ranking needs more for these users
    prior_score_interval: int = HOUR // 6  # ages are rounded up to it; final scores use exact ages
    pruning_cosine: float = 0.6  # an article is skipped if it would lose even with this match
    full_scan_fraction: float = 0.6  # of the catalog; above it, gathering rows is the slower way

    backfill_batch_size: int = 32
    min_candidates_per_cluster: int = 3
    cluster_backfill_max_rows: int = 10_000  # the latest ones; undated articles are never pruned
    source_backfill_max_batches: int = 3
    max_source_fraction: float = 1 / 4  # of the candidates; a source above it is over-represented


@dataclass(frozen=True, kw_only=True)
class InterestClusterConfig:
    """Clustering of a user's profile, for calibration."""

    max_clusters: int = 6
    neighbor_cosine: float = 0.3  # the minimum between a profile entry and its cluster
    assignment_cosine: float = 0.35  # the minimum between a candidate and its cluster
    min_proportion: float = 0.07  # of the profile's positive weight
    min_weight: float = 2.9  # one like, one declared interest or a few clicks


@dataclass(frozen=True, kw_only=True)
class DiversityConfig:
    """Greedy re-ranking. The caller's ``diversity`` multiplies each penalty and bonus."""

    max_selections: int = 100  # each one visits every candidate
    similarity_penalty: float = 0.35  # times the cubed cosine to each selected article
    source_penalty: float = 0.15  # times the squared count of selected articles from the source
    source_count_decay: float = 0.9  # per position, so a long list is not a strict round robin
    calibration_bonus: float = 10.0  # per position that a cluster is below its target proportion
    calibration_tolerance: float = 0.3  # in positions
    max_calibration_bonus: float = 6.0  # or a cluster with no recent articles would get stale ones
    cold_start_similarity_factor: int = 16
    cold_start_category_penalty: float = 0.7  # for each selected article in the category


@dataclass(frozen=True, kw_only=True)
class ExplanationConfig:
    """Counterfactual attribution."""

    max_attribution_candidates: int = 5  # profile entries that are tested for each article
    max_profile_reasons: int = 3
    min_cosine: float = 0.25  # between an article and a profile entry that explains it
    min_profile_gain: float = 0.005  # each of a hundred similar clicks adds little
    min_feature_gain: float = 0.1
    baseline_age_hours: int = 24  # freshness is measured against this age


@dataclass(frozen=True, kw_only=True)
class SearchConfig:
    """``search`` and ``similar``."""

    candidate_count: int = 64
    personalization_weight: float = 0.04  # cosine per unit of score, so only close matches reorder


@dataclass(frozen=True, kw_only=True)
class PipelineConfig:
    """The serving constants that no weights depend on."""

    retrieval: RetrievalConfig = RetrievalConfig()
    interest_clusters: InterestClusterConfig = InterestClusterConfig()
    diversity: DiversityConfig = DiversityConfig()
    explanation: ExplanationConfig = ExplanationConfig()
    search: SearchConfig = SearchConfig()
