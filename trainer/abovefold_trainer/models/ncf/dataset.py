"""NCF's examples: labelled pairs of a user and an article."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.models.ncf.config import NcfConfig
from abovefold_trainer.models.training_data import TrainingData, to_tensor


class Pairs(NamedTuple):
    """Examples. Each tensor has one row per pair."""

    user_indices: Tensor  # into the user vocabulary
    article_rows: Tensor  # into the log's articles
    labels: Tensor
    id_embeddings: Tensor | None = None  # set for a training step, by ``prepare_batch``

    @property
    def example_count(self) -> int:
        return len(self.labels)

    def split(self, batch_size: int) -> Iterator[Pairs]:
        columns = (self.user_indices, self.article_rows, self.labels)
        return map(Pairs, *(column.split(batch_size) for column in columns), strict=True)


class PairDataset(ABC):
    def __init__(self, data: TrainingData) -> None:
        self.data = data

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def get_pairs(self, indices: Tensor) -> Pairs: ...

    def iterate_batches(self, indices: Tensor, batch_size: int) -> Iterator[Pairs]:
        return self.get_pairs(indices).split(batch_size)


class SampledPairDataset(PairDataset):
    """Each distinct click, followed by negatives that are sampled again on every access.

    Clicks are ordered by their relative position among their user's clicks, so a suffix of the
    dataset contains the latest clicks of every user.
    """

    def __init__(self, data: TrainingData, config: NcfConfig) -> None:
        super().__init__(data)
        log = data.log
        self._config = config
        self._examples_per_click = 1 + config.negative_count
        user_ids = list(log.impression_indices_by_user)
        clicked_rows = [
            np.fromiter(dict.fromkeys(log.get_clicked_rows(user_id).tolist()), np.int32)
            for user_id in user_ids
        ]
        click_counts = [len(rows) for rows in clicked_rows]
        user_indices = data.user_vocabulary.lookup_indices(user_ids).repeat(click_counts)
        positions = [(np.arange(count, dtype=np.float32) + 0.5) / count for count in click_counts]
        keys = user_indices * len(log.articles) + np.concatenate(clicked_rows)
        order = np.argsort(np.concatenate(positions), kind="stable")
        self._click_keys = to_tensor(keys[order], data.device)
        self._sorted_click_keys = to_tensor(np.sort(keys), data.device)

    def __len__(self) -> int:
        return len(self._click_keys) * self._examples_per_click

    def get_pairs(self, indices: Tensor) -> Pairs:
        article_count = len(self.data.log.articles)
        is_click = indices % self._examples_per_click == 0
        keys = self._click_keys[indices // self._examples_per_click]
        user_indices = keys // article_count
        rows = keys % article_count
        pending = (~is_click).nonzero()[:, 0]
        for _ in range(self._config.max_sampling_attempts):
            rows[pending] = torch.randint_like(pending, article_count)
            pending = pending[
                self._is_clicked(user_indices[pending] * article_count + rows[pending])
            ]
        return Pairs(user_indices, rows, is_click.float())

    def _is_clicked(self, keys: Tensor) -> Tensor:
        sorted_keys = self._sorted_click_keys
        indices = torch.searchsorted(sorted_keys, keys).clamp(max=len(sorted_keys) - 1)
        return sorted_keys[indices] == keys


class LabelledPairDataset(PairDataset):
    """The impression items of the log, with their labels."""

    def __init__(self, data: TrainingData) -> None:
        super().__init__(data)
        self._pairs = extract_pairs(data.log, data)

    def __len__(self) -> int:
        return self._pairs.example_count

    def get_pairs(self, indices: Tensor) -> Pairs:
        pairs = self._pairs
        return Pairs(
            pairs.user_indices[indices], pairs.article_rows[indices], pairs.labels[indices]
        )


def extract_pairs(log: ClickLog, data: TrainingData) -> Pairs:
    """Return one pair for each impression item of ``log``, in the vocabulary of ``data``."""
    user_ids = [impression.user_id for impression in log.impressions]
    rows = [impression.item_rows for impression in log.impressions]
    labels = [impression.is_clicked for impression in log.impressions]
    user_indices = data.user_vocabulary.lookup_indices(user_ids).repeat(list(map(len, rows)))
    return Pairs(
        to_tensor(user_indices, data.device),
        to_tensor(np.concatenate(rows), data.device).long(),
        to_tensor(np.concatenate(labels), data.device).float(),
    )
