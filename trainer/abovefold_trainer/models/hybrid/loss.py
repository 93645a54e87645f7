"""The hybrid model's loss: impression softmax, sampled softmax and masked-history terms."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from abovefold.features.article import UNKNOWN_CATEGORY
from abovefold_trainer.models.base import TrainingModule
from abovefold_trainer.models.hybrid.config import HybridLossConfig
from abovefold_trainer.models.hybrid.dataset import HybridBatch, HybridDataset
from abovefold_trainer.models.hybrid.model import HybridModel, PositiveScale
from abovefold_trainer.models.serving import ServingModel
from abovefold_trainer.models.weights import Weights, add_key_prefix

_MASKED_LOGIT = -1e4


class HybridTrainingModule(TrainingModule[HybridModel]):
    uses_ema = True
    initial_projection: Tensor

    def __init__(
        self, model: HybridModel, dataset: HybridDataset, train_size: int, config: HybridLossConfig
    ) -> None:
        super().__init__(model, dataset.data)
        self.config = config
        self.history_affinity_scale = PositiveScale(1.7)
        self.click_counts = dataset.count_article_clicks(train_size).float()
        self.mean_history_length = dataset.compute_mean_history_length(train_size)
        self.register_buffer("initial_projection", model.projection.weight.detach().clone())

    def get_weights(self) -> Weights:
        return {
            **add_key_prefix("model.", self.model.get_weights()),
            "history_interest.logarithm": self.history_affinity_scale.log_scale,
        }

    def build_optimizer(self, learning_rate: float, weight_decay: float) -> torch.optim.AdamW:
        weights = self.get_weights().values()
        parameters = [tensor for tensor in weights if isinstance(tensor, nn.Parameter)]
        matrix_group: dict[str, Any] = {
            "params": [parameter for parameter in parameters if parameter.ndim]
        }
        scalar_group: dict[str, Any] = {
            "params": [parameter for parameter in parameters if not parameter.ndim],
            "lr": learning_rate * self.config.scalar_learning_rate_multiplier,
            "weight_decay": 0,
        }
        return torch.optim.AdamW(
            [matrix_group, scalar_group], learning_rate, weight_decay=weight_decay, fused=True
        )

    def to_serving_model(self) -> ServingModel:
        return ServingModel(self.model)

    def forward(self, batch: HybridBatch) -> Tensor:
        """Return the mean loss. In evaluation mode it has only the two click terms."""
        config = self.config
        impression_loss, sampled_softmax_loss = self._compute_click_losses(batch)
        loss = impression_loss + config.sampled_softmax_weight * sampled_softmax_loss
        if not self.training:
            return loss
        loss = loss + config.item_bias_penalty * self.model.item_bias_weight.square().sum()
        l2_sp = (self.model.projection.weight - self.initial_projection).square().sum()
        loss = loss + config.l2_sp_penalty * l2_sp / self.click_counts.sum()
        history_loss = self._compute_masked_history_loss(batch.history_rows, batch.history_weights)
        return loss + config.masked_history_weight * history_loss

    def _compute_click_losses(self, batch: HybridBatch) -> tuple[Tensor, Tensor]:
        """Return the losses of the click against its impression, and against the catalog."""
        model = self.model
        impression = batch.impression_candidates
        catalog = batch.catalog_candidates
        row_lists = [batch.history_rows, impression.rows, catalog.rows]
        rows, indices = torch.cat(row_lists, 1).unique(return_inverse=True)
        history_indices, impression_indices, catalog_indices = indices.split(
            [row_list.shape[1] for row_list in row_lists], 1
        )
        vectors, item_biases = model.embed_articles(
            self.data.embeddings[rows].float(), self.data.category_codes[rows]
        )
        history_vectors = _gather_rows(vectors, history_indices)
        has_popularity, has_ctr_lift = self._sample_feature_masks(impression.trend)

        impression_inputs = impression._replace(
            trend=impression.trend * has_popularity,
            ctr_lift=impression.ctr_lift * has_ctr_lift,
            long_term_popularity=impression.long_term_popularity * has_popularity,
        ).to_model_inputs(
            _gather_rows(vectors, impression_indices), _gather_rows(item_biases, impression_indices)
        )
        rank_logits = model.score_for_rank(
            history_vectors, batch.history_weights, impression_inputs
        )
        # The item bias is detached: against the catalog it would memorize a few popular articles.
        catalog_inputs = catalog._replace(trend=catalog.trend * has_popularity).to_model_inputs(
            _gather_rows(vectors, catalog_indices),
            _gather_rows(item_biases.detach(), catalog_indices),
        )
        top_k_logits = model.score_for_top_k(history_vectors, batch.history_weights, catalog_inputs)

        rank_logits = rank_logits + batch.impression_importance_weights.log()
        impression_loss = _compute_cross_entropy(rank_logits, batch.example_weights)
        top_k_logits = top_k_logits + batch.catalog_importance_weights.log()
        return impression_loss, _compute_cross_entropy(top_k_logits, batch.example_weights)

    def _sample_feature_masks(self, trend: Tensor) -> tuple[Tensor, Tensor]:
        """Return which examples keep their popularity features, and which keep CTR lift too."""
        if self.training:
            quantiles = torch.rand_like(trend[:, :1])
        else:  # evenly spaced, so that the validation loss is deterministic
            quantiles = torch.linspace(0, 1, len(trend), device=trend.device)[:, None]
        dropout = self.config.popularity_dropout
        return quantiles >= dropout, quantiles >= dropout + self.config.ctr_lift_dropout

    def _compute_masked_history_loss(self, history_rows: Tensor, weights: Tensor) -> Tensor:
        """Predict masked history entries from the rest, against negatives sampled by popularity."""
        config = self.config
        negative_count = config.history_negative_count
        negative_rows = torch.multinomial(self.click_counts, negative_count, replacement=True)
        all_rows = torch.cat([negative_rows, history_rows.flatten()])
        rows, indices = all_rows.unique(return_inverse=True)
        vectors = self._embed_with_dropout(rows)
        history_vectors = _gather_rows(vectors, indices[negative_count:].view_as(history_rows))
        is_masked = (torch.rand_like(weights) < config.history_mask_rate) & (weights > 0)
        negative_vectors = _gather_rows(vectors, indices[:negative_count])
        visible_weights = weights * ~is_masked
        positive_logits = self.history_affinity_scale(
            self.model.compute_affinity(history_vectors, visible_weights, history_vectors)
        )
        negative_logits = self.history_affinity_scale(
            self.model.compute_affinity(history_vectors, visible_weights, negative_vectors)
        )
        # Sampling by popularity removes it from the target. The logQ correction restores a part.
        logq = self.click_counts[negative_rows].log()
        negative_logits = negative_logits - config.logq_correction_weight * logq
        is_in_history = (history_rows[:, :, None] == negative_rows).any(1)
        negative_logits = negative_logits.masked_fill(is_in_history, _MASKED_LOGIT)
        margins = negative_logits.logsumexp(1, keepdim=True) - positive_logits
        losses: Tensor = functional.softplus(margins) * is_masked
        # The expected count and not this batch's, which would overweight short histories.
        expected_count = config.history_mask_rate * self.mean_history_length * len(history_rows)
        return losses.sum() / max(1, expected_count)

    def _embed_with_dropout(self, rows: Tensor) -> Tensor:
        config = self.config
        mean = self.model.embedding_mean
        centered = self.data.embeddings[rows] - mean
        is_kept = torch.rand_like(centered) >= config.embedding_dropout
        centered = centered * is_kept / (1 - config.embedding_dropout)
        drops_category = torch.rand(len(rows), device=rows.device) < config.category_dropout
        codes = self.data.category_codes[rows].masked_fill(drops_category, UNKNOWN_CATEGORY)
        vectors, _ = self.model.embed_articles(centered + mean, codes)
        return vectors


def _gather_rows(table: Tensor, indices: Tensor) -> Tensor:
    # Unlike indexing, this accumulates gradients in a fixed order, so training is deterministic.
    return functional.embedding(indices, table)


def _compute_cross_entropy(logits: Tensor, example_weights: Tensor) -> Tensor:
    """Return the weighted mean softmax cross-entropy, where the target is column 0."""
    return -(logits.log_softmax(1)[:, 0] * example_weights).sum() / example_weights.sum()
