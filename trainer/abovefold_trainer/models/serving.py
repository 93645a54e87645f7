"""The model that is exported: a hybrid model, plus an optional score from user and article ids."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from abovefold_trainer.models.hybrid.model import CandidateTensors, HybridModel
from abovefold_trainer.models.weights import Weights


@dataclass(frozen=True, kw_only=True)
class ModelShape:
    """The sizes that determine the shapes of a model's weights. Counts exclude the unknown row."""

    embedding_dim: int
    vector_dim: int
    category_count: int
    user_count: int = 0
    article_count: int = 0


class IdScorer(nn.Module, ABC):
    """An additive score term that depends on ids, factored so that articles are precomputed."""

    @abstractmethod
    def compute_item_features(
        self, embeddings: Tensor, category_codes: Tensor, article_indices: Tensor
    ) -> Tensor:
        """Return what the store keeps for each article, of shape (article_count, feature_count)."""

    @abstractmethod
    def compute_scores(self, user_index: Tensor, item_features: Tensor) -> Tensor:
        """Return the term for each row of the result of ``compute_item_features``."""

    @abstractmethod
    def get_weights(self) -> Weights: ...


class ServingModel(nn.Module):
    """Each ``embed_``, ``compute_`` and ``score_`` method is traced to one ONNX graph.

    Column 0 of ``item_features`` is the hybrid model's item bias. The rest belong to ``id_scorer``.
    """

    def __init__(self, hybrid: HybridModel, id_scorer: IdScorer | None = None) -> None:
        super().__init__()
        self.hybrid = hybrid
        self.id_scorer = id_scorer

    @property
    def uses_ids(self) -> bool:
        return self.id_scorer is not None

    def get_weights(self) -> Weights:
        """Return the tensors of ``model.safetensors``."""
        id_weights = {} if self.id_scorer is None else self.id_scorer.get_weights()
        return self.hybrid.get_weights() | id_weights

    def embed_articles(
        self, embeddings: Tensor, category_codes: Tensor, article_indices: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the articles' vectors and item features."""
        vectors, item_features = self.hybrid.embed_articles(embeddings, category_codes)
        if self.id_scorer is None:
            return vectors, item_features
        id_features = self.id_scorer.compute_item_features(
            embeddings, category_codes, article_indices
        )
        return vectors, torch.cat([item_features, id_features], -1)

    def compute_prior_scores(
        self, item_features: Tensor, age_hours: Tensor, trend: Tensor, skip_counts: Tensor
    ) -> Tensor:
        return self.hybrid.compute_prior_scores(item_features, age_hours, trend, skip_counts)

    def compute_query_vectors(
        self,
        user_index: Tensor,
        profile_vectors: Tensor,
        profile_weights: Tensor,
        prior_scores: Tensor,
        item_features: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the query vectors for retrieval, and each article's score bias."""
        query_vectors = self.hybrid.compute_query_vectors(profile_vectors, profile_weights)
        return query_vectors, self._add_id_scores(prior_scores, user_index, item_features)

    def score_for_top_k(
        self,
        user_index: Tensor,
        profile_vectors: Tensor,
        profile_weights: Tensor,
        candidates: CandidateTensors,
    ) -> Tensor:
        scores = self.hybrid.score_for_top_k(profile_vectors, profile_weights, candidates)
        return self._add_id_scores(scores, user_index, candidates.item_features)

    def score_for_rank(
        self,
        user_index: Tensor,
        profile_vectors: Tensor,
        profile_weights: Tensor,
        candidates: CandidateTensors,
    ) -> Tensor:
        scores = self.hybrid.score_for_rank(profile_vectors, profile_weights, candidates)
        return self._add_id_scores(scores, user_index, candidates.item_features)

    def _add_id_scores(self, scores: Tensor, user_index: Tensor, item_features: Tensor) -> Tensor:
        if self.id_scorer is None:
            return scores
        return scores + self.id_scorer.compute_scores(user_index, item_features[..., 1:])
