"""The hybrid model's score functions.

In training, every input has a leading batch axis. The shapes in this module omit it.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from abovefold.features.article import UNKNOWN_CATEGORY
from abovefold.utils.pca import compute_principal_axes
from abovefold_trainer.models.hybrid.config import HybridModelConfig
from abovefold_trainer.models.weights import Weights

_MAX_AGE_HOURS = 1e6  # its fourth power fits in float32
_TIE_BREAK_STEP = 1e-4
_EPSILON = 1e-6


class CandidateTensors(NamedTuple):
    """The inputs with one row per candidate. The last five are the SDK's ``CandidateFeatures``."""

    vectors: Tensor
    item_features: Tensor
    age_hours: Tensor
    trend: Tensor
    ctr_lift: Tensor
    long_term_popularity: Tensor
    skip_counts: Tensor


class PositiveScale(nn.Module):
    """Multiplies by a factor that is learned as a logarithm, so its sign never changes."""

    def __init__(self, initial_scale: float) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(initial_scale).log())

    def forward(self, values: Tensor) -> Tensor:
        return self.log_scale.exp() * values


class HybridModel(nn.Module):
    """Untrained, it ranks by similarity to the profile, age and popularity."""

    embedding_mean: Tensor

    def __init__(
        self, embedding_dim: int, vector_dim: int, category_count: int, config: HybridModelConfig
    ) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("embedding_mean", torch.zeros(embedding_dim))
        self.projection = nn.Linear(embedding_dim, vector_dim, bias=False)
        nn.init.orthogonal_(self.projection.weight)
        # The unknown category is the padding row, which stays zero.
        self.category_embedding = nn.Embedding(category_count + 1, vector_dim, UNKNOWN_CATEGORY)
        nn.init.zeros_(self.category_embedding.weight)
        self.item_bias_weight = nn.Parameter(torch.zeros(embedding_dim))
        self.inverse_temperature = PositiveScale(4.5)
        self.mlp_hidden = nn.Linear(vector_dim, config.hidden_dim)
        self.mlp_output = nn.Linear(config.hidden_dim, 1, bias=False)
        nn.init.zeros_(self.mlp_output.weight)
        self.age_scale = PositiveScale(0.15)
        self.freshness_decay_scale = PositiveScale(0.6)
        self.top_k_affinity_scale = PositiveScale(2.0)
        self.top_k_trend_scale = PositiveScale(2.0)
        self.rank_affinity_scale = PositiveScale(1.3)
        self.rank_trend_scale = PositiveScale(0.2)
        self.rank_ctr_lift_scale = PositiveScale(1.0)
        self.rank_long_term_scale = PositiveScale(0.05)

    def get_weights(self) -> Weights:
        """Return each tensor under its saved key. Checkpoints also depend on this order."""
        return {
            "centre": self.embedding_mean,
            "appeal_direction": self.item_bias_weight,
            "projection.weight": self.projection.weight,
            "category.weight": self.category_embedding.weight,
            "sharpness.logarithm": self.inverse_temperature.log_scale,
            "hidden.weight": self.mlp_hidden.weight,
            "hidden.bias": self.mlp_hidden.bias,
            "output.weight": self.mlp_output.weight,
            "age.logarithm": self.age_scale.log_scale,
            "staleness.logarithm": self.freshness_decay_scale.log_scale,
            "top_interest.logarithm": self.top_k_affinity_scale.log_scale,
            "top_trend.logarithm": self.top_k_trend_scale.log_scale,
            "rank_interest.logarithm": self.rank_affinity_scale.log_scale,
            "rank_trend.logarithm": self.rank_trend_scale.log_scale,
            "rank_lift.logarithm": self.rank_ctr_lift_scale.log_scale,
            "rank_fame.logarithm": self.rank_long_term_scale.log_scale,
        }

    @torch.no_grad()
    def initialize_with_pca(self, embeddings: Tensor) -> None:
        """Set the projection to the principal components of ``embeddings``."""
        mean, axes = compute_principal_axes(embeddings.cpu().numpy(), self.projection.out_features)
        axes = axes[axes.any(axis=1)]  # rows beyond the rank keep their random initialization
        self.embedding_mean.copy_(torch.from_numpy(mean))
        self.projection.weight[: len(axes)] = torch.from_numpy(axes)

    def embed_articles(self, embeddings: Tensor, category_codes: Tensor) -> tuple[Tensor, Tensor]:
        """Return unit vectors of shape (count, vector_dim), and item biases of shape (count, 1)."""
        centered = embeddings - self.embedding_mean
        vectors = self.projection(centered) + self.category_embedding(category_codes)
        return functional.normalize(vectors, dim=-1), centered @ self.item_bias_weight[:, None]

    def score_for_top_k(
        self, profile_vectors: Tensor, profile_weights: Tensor, candidates: CandidateTensors
    ) -> Tensor:
        """Return the log-odds of a click, among all the articles in the store."""
        affinity = self.compute_affinity(profile_vectors, profile_weights, candidates.vectors)
        scaled_affinity: Tensor = self.top_k_affinity_scale(affinity)
        return scaled_affinity + self.compute_prior_scores(
            candidates.item_features, candidates.age_hours, candidates.trend, candidates.skip_counts
        )

    def score_for_rank(
        self, profile_vectors: Tensor, profile_weights: Tensor, candidates: CandidateTensors
    ) -> Tensor:
        """Return the log-odds of a click, given an impression."""
        affinity = self.compute_affinity(profile_vectors, profile_weights, candidates.vectors)
        scaled_affinity = self.rank_affinity_scale(affinity)
        popularity = (
            self.rank_trend_scale(candidates.trend)
            + self.rank_ctr_lift_scale(candidates.ctr_lift)
            + self.rank_long_term_scale(candidates.long_term_popularity)
        )
        scores: Tensor = scaled_affinity + candidates.item_features[..., 0] + popularity
        return scores - self._compute_penalty(candidates.age_hours, candidates.skip_counts)

    def compute_prior_scores(
        self, item_features: Tensor, age_hours: Tensor, trend: Tensor, skip_counts: Tensor
    ) -> Tensor:
        """Return the part of ``score_for_top_k`` that does not depend on the profile."""
        config = self.config
        quartic_age = (age_hours.clamp(max=_MAX_AGE_HOURS) / config.fresh_hours).square().square()
        saturation = (config.stale_hours / config.fresh_hours) ** 4
        freshness_decay = (1 + quartic_age / (1 + quartic_age / saturation)).log()
        scores = item_features[..., 0] + self.top_k_trend_scale(trend)
        decayed_scores: Tensor = scores - self.freshness_decay_scale(freshness_decay)
        return decayed_scores - self._compute_penalty(age_hours, skip_counts)

    def compute_affinity(
        self, profile_vectors: Tensor, profile_weights: Tensor, candidate_vectors: Tensor
    ) -> Tensor:
        """Return each candidate's personalized score, which is zero for an empty profile."""
        keys = self.inverse_temperature(profile_vectors).transpose(-1, -2)
        attention = torch.exp(candidate_vectors @ keys)  # 1 for an unrelated profile entry
        positive_weights, negative_weights = _split_by_sign(profile_weights)
        # NCF's MLP over the elementwise product of the user and article vectors. Folding the user
        # vector into the first layer's weights gives the same result with far fewer operations.
        user_vector = self._compute_mean_vector(profile_vectors, positive_weights)
        layer_weights = user_vector.unsqueeze(-1) * self.mlp_hidden.weight.T
        hidden = (candidate_vectors @ layer_weights + self.mlp_hidden.bias).relu()
        pooled = self.pool_attention(attention, positive_weights)
        mlp_scores: Tensor = self.mlp_output(hidden).squeeze(-1).tanh()
        affinity = pooled + self.config.max_mlp_score * mlp_scores
        if self.training:  # a click log has no dislikes
            return affinity
        return affinity - self._compute_dislike_penalty(attention, negative_weights)

    def pool_attention(self, attention: Tensor, weights: Tensor) -> Tensor:
        """Return the log of the smoothed, weighted mean of each row of ``attention``."""
        prior = self.config.smoothing_prior
        totals = (attention @ weights.unsqueeze(-1)).squeeze(-1)
        return ((totals + prior) / (weights.sum(-1, keepdim=True) + prior)).log()

    def compute_query_vectors(self, profile_vectors: Tensor, profile_weights: Tensor) -> Tensor:
        """Return shape (query_vector_count, vector_dim). These inputs never have a batch axis.

        An article's maximum inner product with them approximates its scaled affinity.
        """
        config = self.config
        # Padded, since the profile may have fewer entries than there are query vectors.
        padding = torch.zeros(config.query_vector_count, self.projection.out_features)
        vectors = torch.cat([profile_vectors, padding])
        weights = torch.cat([profile_weights, torch.zeros(config.query_vector_count)])
        positive_weights, negative_weights = _split_by_sign(weights)
        centroids = self._cluster_profile(vectors, positive_weights)
        for _ in range(config.query_refinement_steps):  # mean shift, to a maximum of the affinity
            attention = self._compute_reference_attention(centroids, vectors)
            centroids = functional.normalize((attention * positive_weights) @ vectors, dim=1)
        attention = self._compute_reference_attention(centroids, vectors)
        norms = self.pool_attention(attention, positive_weights) / config.query_reference_cosine
        dislike_vector = self._compute_mean_vector(vectors, negative_weights)
        dislike_offset = config.dislike_linear_slope * self.inverse_temperature(dislike_vector)
        queries: Tensor = self.top_k_affinity_scale(centroids * norms[:, None] - dislike_offset)
        return queries

    def _cluster_profile(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """Return the unit centroids of a density-peak clustering."""
        cosines = vectors @ vectors.T
        density = weights * (self.inverse_temperature(cosines).exp() @ weights)
        density = density * (1 + _TIE_BREAK_STEP * torch.ones_like(weights).cumsum(0))
        nearest_denser_cosines = (cosines * (density > density[:, None])).amax(1)
        peak_scores = density.sqrt() * (1 - nearest_denser_cosines).square()
        peaks = peak_scores.topk(self.config.query_vector_count).indices
        is_member = cosines[peaks] >= cosines[peaks].amax(0)
        return functional.normalize((is_member * weights) @ vectors, dim=1)

    def _compute_reference_attention(self, centroids: Tensor, vectors: Tensor) -> Tensor:
        """Return the attention of an article at the reference cosine to each centroid."""
        cosines = self.config.query_reference_cosine * centroids @ vectors.T
        attention: Tensor = self.inverse_temperature(cosines).exp()
        return attention

    def _compute_mean_vector(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """Return the weighted mean, at nearly unit length unless the vectors cancel out."""
        fractions = weights / (weights.sum(-1, keepdim=True) + _EPSILON)
        mean = (fractions.unsqueeze(-2) @ vectors).squeeze(-2)
        return mean / (mean.square().sum(-1, keepdim=True) + self.config.mean_vector_damping).sqrt()

    def _compute_dislike_penalty(self, attention: Tensor, weights: Tensor) -> Tensor:
        """A sum and not a mean over the profile, so that clicks never dilute it."""
        config = self.config
        cosine = torch.full((), config.dislike_reference_cosine, device=attention.device)
        relative = attention / self.inverse_temperature(cosine).exp()
        sharpened = relative * relative.sqrt()
        totals: Tensor = sharpened @ (weights / config.smoothing_prior).unsqueeze(-1)
        return (1 + totals.squeeze(-1)).log()

    def _compute_penalty(self, age_hours: Tensor, skip_counts: Tensor) -> Tensor:
        """Return the age and skip penalty that both scores share."""
        age_penalty: Tensor = self.age_scale((1 + age_hours / self.config.age_scale_hours).log())
        return age_penalty + self.config.skip_penalty * skip_counts


def _split_by_sign(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Return the magnitudes of the positive weights, and those of the negative weights."""
    return weights.relu(), (-weights).relu()
