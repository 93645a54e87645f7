"""NCF's loss: the squared error of the click probability."""

import torch
from torch import Tensor
from torch.nn import functional

from abovefold_trainer.models.base import TrainingModule
from abovefold_trainer.models.hybrid.builder import HybridBuilder
from abovefold_trainer.models.ncf.dataset import Pairs
from abovefold_trainer.models.ncf.lazy_adam import LazyAdam
from abovefold_trainer.models.ncf.model import NcfIdScorer, NcfModel
from abovefold_trainer.models.serving import ServingModel
from abovefold_trainer.models.training_data import TrainingData, to_tensor
from abovefold_trainer.models.weights import Weights


class NcfTrainingModule(TrainingModule[NcfModel]):
    def __init__(self, model: NcfModel, data: TrainingData) -> None:
        super().__init__(model, data)
        article_ids = [article.id for article in data.log.articles]
        article_indices = data.article_vocabulary.lookup_indices(article_ids)
        self._article_index_by_row = to_tensor(article_indices, data.device)

    def get_weights(self) -> Weights:
        return self.model.get_weights()

    def build_optimizer(self, learning_rate: float, weight_decay: float) -> LazyAdam:
        # Gradients reach the id tables through the rows from ``prepare_batch``, not by autograd.
        tables = [self.model.user_embedding.weight, self.model.article_embedding.weight]
        for table in tables:
            table.requires_grad_(False)
        dense = [tensor for tensor in self.get_weights().values() if tensor.requires_grad]
        return LazyAdam(dense, tables, learning_rate, weight_decay, self.model.config.adam_epsilon)

    def prepare_batch(self, batch: Pairs, optimizer: LazyAdam) -> Pairs:
        article_indices = self._article_index_by_row.take(batch.article_rows)
        article_offset = self.model.user_embedding.num_embeddings
        table_rows = torch.stack([batch.user_indices, article_indices + article_offset], 1)
        return batch._replace(id_embeddings=optimizer.gather_rows(table_rows).flatten(1))

    def flush_updates(self, optimizer: LazyAdam) -> None:
        optimizer.flush_updates()

    def to_serving_model(self) -> ServingModel:
        self.model.impute_unknown_ids()
        hybrid = HybridBuilder().build_initialized_model(self.data, self.model.shape.vector_dim)
        return ServingModel(hybrid, NcfIdScorer(self.model))

    def forward(self, batch: Pairs) -> Tensor:
        return functional.mse_loss(self.compute_logits(batch).float().sigmoid(), batch.labels)

    def compute_logits(self, batch: Pairs) -> Tensor:
        rows = batch.article_rows
        id_embeddings = batch.id_embeddings
        if id_embeddings is None:
            article_indices = self._article_index_by_row.take(rows)
            id_embeddings = self.model.embed_ids(batch.user_indices, article_indices)
        text_embeddings = None
        if self.model.config.uses_text:
            text_embeddings = self.data.embeddings.index_select(0, rows).float()
        category_codes = self.data.category_codes.take(rows)
        return self.model.forward(id_embeddings, category_codes, text_embeddings)
