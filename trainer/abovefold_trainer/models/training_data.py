"""The input of every architecture: a click log, and its articles as tensors on the device."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from abovefold.config import FeatureConfig
from abovefold.model.id_vocabulary import IdVocabulary, hash_ids
from abovefold.utils.arrays import IndexArray
from abovefold_trainer.data.click_log import ClickLog


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The result of ``training.preparation.prepare_training_data``.

    Attributes:
        categories: The category labels that get an embedding.
        category_codes: For each article, the result of ``encode_categories``.
        embedded_rows: The article row of each embedding: all rows in order, or a sample if the
            architecture does not use text.
        embeddings: float16, of shape (len(embedded_rows), embedding_dim).
    """

    log: ClickLog
    categories: list[str]
    category_codes: Tensor
    embedded_rows: IndexArray
    embeddings: Tensor
    feature_config: FeatureConfig

    @property
    def device(self) -> torch.device:
        return self.embeddings.device

    @property
    def embedding_dim(self) -> int:
        return self.embeddings.shape[1]

    @cached_property
    def user_vocabulary(self) -> IdVocabulary:
        return IdVocabulary(np.unique(hash_ids(self.log.impression_indices_by_user)))

    @cached_property
    def article_vocabulary(self) -> IdVocabulary:
        return IdVocabulary(np.unique(hash_ids(article.id for article in self.log.articles)))


def to_tensor(values: ArrayLike, device: torch.device) -> Tensor:
    """Move ``values`` to ``device``. On the CPU, the result shares their memory."""
    return torch.from_numpy(np.asarray(values)).to(device)
