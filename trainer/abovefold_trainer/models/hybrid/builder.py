"""Builds the hybrid architecture's dataset, training module and test scorer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor

from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.models.base import ArchitectureBuilder
from abovefold_trainer.models.hybrid.config import (
    HybridDatasetConfig,
    HybridLossConfig,
    HybridModelConfig,
)
from abovefold_trainer.models.hybrid.dataset import HybridDataset
from abovefold_trainer.models.hybrid.feature_table import FeatureTable
from abovefold_trainer.models.hybrid.loss import HybridTrainingModule
from abovefold_trainer.models.hybrid.model import HybridModel
from abovefold_trainer.models.serving import ModelShape, ServingModel
from abovefold_trainer.models.training_data import TrainingData

_TEST_BATCH_SIZE = 128


@dataclass(frozen=True, kw_only=True)
class HybridBuilder(ArchitectureBuilder[HybridDataset, HybridTrainingModule]):
    """The registry uses the defaults. An ablation replaces a config or ``model_class``."""

    model_class: type[HybridModel] = HybridModel
    model_config: HybridModelConfig = field(default_factory=HybridModelConfig)
    dataset_config: HybridDatasetConfig = field(default_factory=HybridDatasetConfig)
    loss_config: HybridLossConfig = field(default_factory=HybridLossConfig)

    def build_dataset(self, data: TrainingData) -> HybridDataset:
        return HybridDataset(data, self.dataset_config)

    def build_module(
        self, dataset: HybridDataset, train_size: int, vector_dim: int
    ) -> HybridTrainingModule:
        model = self.build_initialized_model(dataset.data, vector_dim)
        return HybridTrainingModule(model, dataset, train_size, self.loss_config)

    def build_serving_model(self, shape: ModelShape, config: HybridModelConfig) -> ServingModel:
        return ServingModel(self.build_model(shape, config))

    def build_test_scorer(
        self, dataset: HybridDataset, test_log: ClickLog
    ) -> Callable[[HybridTrainingModule], Tensor]:
        """The scores are those of ``Recommender.rank`` in a multi-user store."""
        table = FeatureTable(
            test_log,
            [impression.item_rows for impression in test_log.impressions],
            dataset.data.device,
            dataset.data.feature_config,
            self.dataset_config.max_popularity_snapshots,
        )
        return partial(_score_items, table)

    def build_model(self, shape: ModelShape, config: HybridModelConfig) -> HybridModel:
        return self.model_class(shape.embedding_dim, shape.vector_dim, shape.category_count, config)

    def build_initialized_model(self, data: TrainingData, vector_dim: int) -> HybridModel:
        """Return an untrained model that projects onto the principal components of ``data``."""
        shape = ModelShape(
            embedding_dim=data.embedding_dim,
            vector_dim=vector_dim,
            category_count=len(data.categories),
        )
        model = self.build_model(shape, self.model_config)
        model.initialize_with_pca(data.embeddings)
        return model


@torch.no_grad()
def _score_items(table: FeatureTable, module: HybridTrainingModule) -> Tensor:
    data = module.data
    vectors, item_biases = module.model.embed_articles(data.embeddings.float(), data.category_codes)
    starts = table.item_offsets[:-1]
    sizes = table.item_offsets.diff()
    history_lengths = table.get_history_lengths(torch.arange(len(sizes), device=data.device))
    scores = torch.empty(len(table.item_rows), device=data.device)
    # Bucketed by size, to minimize padding.
    for impression_indices in (history_lengths + sizes).argsort().split(_TEST_BATCH_SIZE):
        batch_sizes = sizes[impression_indices, None]
        positions = torch.arange(int(batch_sizes.max()), device=data.device)
        item_indices = starts[impression_indices, None] + positions % batch_sizes
        candidates = table.get_candidates(impression_indices, item_indices)
        history_rows, history_weights = table.get_histories(impression_indices)
        inputs = candidates.to_model_inputs(vectors[candidates.rows], item_biases[candidates.rows])
        scores[item_indices] = module.model.score_for_rank(
            vectors[history_rows], history_weights, inputs
        )
    return scores
