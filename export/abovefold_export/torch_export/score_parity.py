"""Compares an exported model, run by the SDK, with its run in torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from abovefold import Article, Event, Recommendation, Recommender
from abovefold.data.events import CLICK, make_events
from abovefold.errors import ModelError
from abovefold.features.article import encode_categories
from abovefold.features.history import build_history
from abovefold.types import Device
from abovefold.utils.arrays import FloatArray
from abovefold_export.encoder_parity import EncoderParity
from abovefold_trainer.models.hybrid.model import CandidateTensors
from abovefold_trainer.training.run_artifact import RunArtifact

MAX_SCORE_ERROR = 0.15

_NOW = datetime(2026, 1, 1, tzinfo=UTC)
_HISTORY_LENGTHS = (1, 2, 3, 5, 8, 13, 21, 34)
_MAX_AGE_HOURS = 12  # a narrow range, or the age term would hide errors in the other terms


@dataclass(frozen=True)
class ModelParity:
    """``score_error`` is the RMS difference, relative to the standard deviation in torch."""

    encoder: EncoderParity
    score_error: float

    def __str__(self) -> str:
        return f"{self.encoder}\nScores: within {self.score_error:.1%} of their spread in torch"

    def raise_if_failed(self) -> None:
        """Raise ``ModelError`` if the embeddings or the scores differ too much, or are NaN."""
        self.encoder.raise_if_failed()
        if not self.score_error <= MAX_SCORE_ERROR:
            raise ModelError(
                f"no model written: its scores differ from torch's by {self.score_error:.1%} of "
                f"their standard deviation, and at most {MAX_SCORE_ERROR:.0%} is allowed"
            )


@torch.no_grad()
def measure_model_parity(
    model_directory: Path,
    run: RunArtifact,
    articles: Sequence[Article],
    embeddings: FloatArray,
    device: Device = "cpu",
) -> ModelParity:
    """Compare ``rank`` and ``top_k`` scores with torch's, for random histories.

    Args:
        model_directory: The exported model.
        run: The run that it was exported from.
        articles: The articles to score.
        embeddings: Their embeddings in torch, of shape (len(articles), embedding_dim).
        device: Where the SDK runs the exported model.
    """
    # Of two articles with one id, the store keeps the later.
    row_by_id = {article.id: row for row, article in enumerate(articles)}
    stored_rows = np.array(list(row_by_id.values()))
    rng = np.random.default_rng(0)
    age_hours = rng.uniform(0, _MAX_AGE_HOURS, len(articles)).astype(np.float32)
    candidates = _build_candidates(run, articles, embeddings, age_hours)
    user_id = run.sample_user_id
    user_index = torch.from_numpy(run.user_vocabulary.lookup_indices([user_id]))
    errors = []
    with Recommender(":memory:", model_directory, device=device) as recommender:
        recommender.add_articles(
            replace(article, published=_NOW - timedelta(hours=age))
            for article, age in zip(articles, age_hours.tolist(), strict=True)
        )
        for length in _HISTORY_LENGTHS:
            indices = rng.permutation(len(stored_rows))[: min(length, len(stored_rows) // 2)]
            # A store orders simultaneous events by the order in which their articles were added.
            clicked_rows = stored_rows[np.sort(indices)]
            recommender.record_many(
                Event(user_id, articles[row].id, at=_NOW) for row in clicked_rows.tolist()
            )
            events = make_events(timestamp=0, article_row=clicked_rows, kind=CLICK)
            history = build_history(events, 0, run.feature_config)
            vectors = candidates.vectors[history.rows]
            weights = torch.from_numpy(history.weights)

            actual = recommender.rank(user_id, list(row_by_id), now=_NOW)
            expected = run.model.score_for_rank(user_index, vectors, weights, candidates)
            errors.append(_compute_relative_error(actual, expected, row_by_id))
            actual = recommender.top_k(user_id, len(row_by_id), now=_NOW, diversity=0)
            expected = run.model.score_for_top_k(user_index, vectors, weights, candidates)
            errors.append(_compute_relative_error(actual, expected, row_by_id))
            recommender.forget(user_id)
    encoder_parity = EncoderParity.from_model(model_directory, articles, embeddings, device)
    return ModelParity(encoder_parity, float(np.mean(errors)))


def _build_candidates(
    run: RunArtifact, articles: Sequence[Article], embeddings: FloatArray, age_hours: FloatArray
) -> CandidateTensors:
    """Return the inputs in a store with one user and no skips."""
    article_indices = run.article_vocabulary.lookup_indices([article.id for article in articles])
    vectors, item_features = run.model.embed_articles(
        torch.from_numpy(embeddings),
        torch.from_numpy(encode_categories(articles, run.categories)),
        torch.from_numpy(article_indices),
    )
    zeros = torch.zeros(len(articles))
    return CandidateTensors(
        vectors=vectors,
        item_features=item_features,
        age_hours=torch.from_numpy(age_hours),
        trend=zeros,
        ctr_lift=zeros,
        long_term_popularity=zeros,
        skip_counts=zeros,
    )


def _compute_relative_error(
    actual: Sequence[Recommendation], expected: Tensor, row_by_id: dict[str, int]
) -> float:
    errors = [entry.score - float(expected[row_by_id[entry.article.id]]) for entry in actual]
    return float(np.sqrt(np.mean(np.square(errors)))) / float(expected.std())
