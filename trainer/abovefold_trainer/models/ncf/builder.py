"""Builds an NCF variant's dataset, training module and test scorer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.models.base import ArchitectureBuilder
from abovefold_trainer.models.hybrid.builder import HybridBuilder
from abovefold_trainer.models.hybrid.config import HybridModelConfig
from abovefold_trainer.models.ncf.config import NcfConfig
from abovefold_trainer.models.ncf.dataset import (
    LabelledPairDataset,
    PairDataset,
    Pairs,
    SampledPairDataset,
    extract_pairs,
)
from abovefold_trainer.models.ncf.loss import NcfTrainingModule
from abovefold_trainer.models.ncf.model import NcfIdScorer, NcfModel
from abovefold_trainer.models.serving import ModelShape, ServingModel
from abovefold_trainer.models.training_data import TrainingData

_TEST_BATCH_SIZE = 8192


@dataclass(frozen=True)
class NcfBuilder(ArchitectureBuilder[PairDataset, NcfTrainingModule]):
    config: NcfConfig

    def build_dataset(self, data: TrainingData) -> PairDataset:
        return SampledPairDataset(data, self.config)

    def build_labelled_dataset(self, data: TrainingData) -> PairDataset:
        return LabelledPairDataset(data)

    def build_module(
        self, dataset: PairDataset, train_size: int, vector_dim: int
    ) -> NcfTrainingModule:
        data = dataset.data
        shape = ModelShape(
            embedding_dim=data.embedding_dim,
            vector_dim=vector_dim,
            category_count=len(data.categories),
            user_count=len(data.user_vocabulary),
            article_count=len(data.article_vocabulary),
        )
        return NcfTrainingModule(NcfModel(shape, self.config), data)

    def build_serving_model(self, shape: ModelShape, config: HybridModelConfig) -> ServingModel:
        id_scorer = NcfIdScorer(NcfModel(shape, self.config))
        return ServingModel(HybridBuilder().build_model(shape, config), id_scorer)

    def build_test_scorer(
        self, dataset: PairDataset, test_log: ClickLog
    ) -> Callable[[NcfTrainingModule], Tensor]:
        """The scores are NCF's own logits, without the hybrid term that serving adds."""
        return partial(_score_pairs, extract_pairs(test_log, dataset.data))


@torch.no_grad()
def _score_pairs(pairs: Pairs, module: NcfTrainingModule) -> Tensor:
    return torch.cat([module.compute_logits(batch) for batch in pairs.split(_TEST_BATCH_SIZE)])
