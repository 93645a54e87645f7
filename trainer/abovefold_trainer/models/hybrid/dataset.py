"""The hybrid model's examples: one for each click, with impression and catalog negatives."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from abovefold.errors import InputError
from abovefold.utils.arrays import IndexArray, Mask
from abovefold.utils.timestamps import HOUR
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.models.hybrid.config import HybridDatasetConfig
from abovefold_trainer.models.hybrid.feature_table import CandidateBatch, FeatureTable
from abovefold_trainer.models.training_data import TrainingData, to_tensor

_UNDATED_OFFSET_FACTOR = 10  # times the article count, which makes sampling nearly uniform


class HybridBatch(NamedTuple):
    """One row for each example. In both candidate lists, column 0 is the clicked article.

    An importance weight is the number of articles that a candidate represents; 0 masks it.
    """

    history_rows: Tensor
    history_weights: Tensor
    impression_candidates: CandidateBatch
    impression_importance_weights: Tensor
    catalog_candidates: CandidateBatch
    catalog_importance_weights: Tensor
    example_weights: Tensor  # they sum to 1 over each impression's clicks

    @property
    def example_count(self) -> int:
        return len(self.history_rows)


class HybridDataset:
    def __init__(self, data: TrainingData, config: HybridDatasetConfig) -> None:
        log = data.log
        self.data = data
        self._config = config
        candidate_rows, is_clicked = build_impression_items(log, config.impression_negative_count)
        self._table = FeatureTable(
            log, candidate_rows, data.device, data.feature_config, config.max_popularity_snapshots
        )
        self._is_clicked = to_tensor(is_clicked, data.device)
        # Each example's clicked item, and the impression that contains it.
        self._item_indices = self._is_clicked.nonzero()[:, 0]
        offsets = self._table.item_offsets
        self._impression_indices = torch.searchsorted(offsets, self._item_indices, right=True) - 1
        self._impression_click_counts = self._impression_indices.bincount()

        self._published = to_tensor(log.published, data.device)
        self._sorted_published, self._rows_by_date = self._published.sort(stable=True)
        undated_offset = _UNDATED_OFFSET_FACTOR * len(log.articles)
        self._recency_offset = config.recency_offset if log.has_timestamps else undated_offset
        history_rows = np.concatenate([np.empty(0, np.int32), *log.histories.values()])
        history_click_counts = np.bincount(history_rows, minlength=len(log.articles))
        self._history_click_counts = to_tensor(history_click_counts, data.device)

    def __len__(self) -> int:
        return len(self._item_indices)

    def iterate_batches(self, indices: Tensor, batch_size: int) -> Iterator[HybridBatch]:
        # Bucketed by history length, or most of the computation would be on padding.
        lengths = self._table.get_history_lengths(self._impression_indices[indices])
        buckets = indices[lengths.argsort(stable=True)].split(batch_size)
        for bucket_index in torch.randperm(len(buckets), device="cpu").tolist():
            yield self._build_batch(buckets[bucket_index])

    def count_article_clicks(self, train_size: int) -> Tensor:
        """Count each article's clicks in the histories and the first ``train_size`` examples."""
        clicked_rows = self._table.item_rows[self._item_indices[:train_size]]
        article_count = len(self._history_click_counts)
        return self._history_click_counts + clicked_rows.bincount(minlength=article_count)

    def compute_mean_history_length(self, train_size: int) -> float:
        lengths = self._table.get_history_lengths(self._impression_indices[:train_size])
        return float(lengths.float().mean())

    def _build_batch(self, indices: Tensor) -> HybridBatch:
        impression_indices = self._impression_indices[indices]
        history_rows, history_weights = self._table.get_histories(impression_indices)
        candidates, importance_weights = self._sample_impression_candidates(indices)

        clicked_rows = candidates.rows[:, :1]
        now = self._table.timestamps[impression_indices, None]
        negative_rows, negative_weights = self._sample_catalog_negatives(now)
        unpadded_history_rows = torch.where(history_weights != 0, history_rows, clicked_rows)
        positive_rows = torch.cat([clicked_rows, unpadded_history_rows], 1)
        negative_weights *= (negative_rows[:, :, None] != positive_rows[:, None]).all(2)
        # top_k could not have returned an article of age zero, so that age would leak the label.
        negative_weights *= self._published[clicked_rows] < now

        negative_age_hours = (now - self._published[negative_rows]).clamp(min=0) / HOUR
        catalog_rows = torch.cat([clicked_rows, negative_rows], 1)
        zeros = torch.zeros_like(negative_weights[:, :1])
        catalog_candidates = CandidateBatch(
            rows=catalog_rows,
            age_hours=torch.cat([candidates.age_hours[:, :1], negative_age_hours], 1),
            trend=self._table.get_trend(impression_indices, catalog_rows),
            ctr_lift=zeros,
            long_term_popularity=zeros,
            skip_counts=zeros,
        )
        return HybridBatch(
            history_rows=history_rows,
            history_weights=history_weights,
            impression_candidates=candidates,
            impression_importance_weights=importance_weights,
            catalog_candidates=catalog_candidates,
            catalog_importance_weights=_prepend_ones(negative_weights),
            example_weights=1 / self._impression_click_counts[impression_indices],
        )

    def _sample_impression_candidates(self, indices: Tensor) -> tuple[CandidateBatch, Tensor]:
        """Return each click and a random cyclic window of its impression, with their weights."""
        impression_indices = self._impression_indices[indices]
        starts = self._table.item_offsets[impression_indices, None]
        sizes = self._table.item_offsets[impression_indices + 1, None] - starts
        # One extra position, since the window may contain the click itself.
        positions = torch.arange(self._config.impression_negative_count + 1, device=indices.device)
        window = starts + (torch.randint_like(sizes, 2**31) + positions) % sizes
        is_negative = (positions < sizes) & ~self._is_clicked[window]
        item_indices = torch.cat([self._item_indices[indices, None], window], 1)
        candidates = self._table.get_candidates(impression_indices, item_indices)
        return candidates, _prepend_ones(is_negative.float())

    def _sample_catalog_negatives(self, now: Tensor) -> tuple[Tensor, Tensor]:
        """Return rows of earlier articles, log-uniform in recency, and their importance weights."""
        offset = self._recency_offset
        sample_count = self._config.catalog_negative_count
        earlier_counts = torch.searchsorted(self._sorted_published, now)
        log_range = (earlier_counts / offset).log1p()
        quantiles = torch.rand(len(now), sample_count, device=now.device)
        recency_ranks = offset * (log_range * quantiles).expm1()
        importance_weights = (recency_ranks + offset) * log_range / sample_count
        date_indices = (earlier_counts - 1 - recency_ranks.long()).clamp(min=0)
        return self._rows_by_date[date_indices], importance_weights


def build_impression_items(log: ClickLog, negative_count: int) -> tuple[list[IndexArray], Mask]:
    """Return each impression's article rows, and whether each item was clicked.

    If most impressions with a click have no skip, each of those gets up to ``negative_count``
    random earlier articles as negatives.

    Raises:
        InputError: No impression has both a click and a negative.
    """
    rows = [impression.item_rows for impression in log.impressions]
    labels = [impression.is_clicked for impression in log.impressions]
    positive_only_indices = [index for index, is_clicked in enumerate(labels) if is_clicked.all()]
    if len(positive_only_indices) > sum(map(_has_both_labels, labels)):
        rng = np.random.default_rng(0)
        rows_by_date = np.argsort(log.published, kind="stable")
        timestamps = [impression.timestamp for impression in log.impressions]
        earlier_counts = log.published[rows_by_date].searchsorted(timestamps)
        for index in positive_only_indices:
            if (log.published[rows[index]] >= timestamps[index]).any():
                continue  # an age of zero would leak the label
            negatives = rows_by_date[rng.integers(earlier_counts[index], size=negative_count)]
            negatives = negatives[(negatives[:, None] != rows[index]).all(axis=1)]
            rows[index] = np.concatenate([rows[index], negatives], dtype=np.int32)
            labels[index] = np.concatenate([labels[index], np.zeros(len(negatives), bool)])
    if not any(map(_has_both_labels, labels)):
        raise InputError(
            "no click has another article to be compared with: the log needs skips, "
            "or articles with dates from before they were clicked"
        )
    return rows, np.concatenate(labels)


def _has_both_labels(is_clicked: Mask) -> bool:
    return 0 < int(np.count_nonzero(is_clicked)) < len(is_clicked)


def _prepend_ones(weights: Tensor) -> Tensor:
    return torch.cat([torch.ones_like(weights[:, :1]), weights], 1)
