"""The entry point of evaluation."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from abovefold import Recommender
from abovefold.model.artifact import TRAINING_HASHES_FILE, ModelArtifact
from abovefold.types import Device, ProgressCallback
from abovefold.utils.arrays import Mask
from abovefold_trainer.data.click_log import ClickLog, hash_article_texts
from abovefold_trainer.evaluation import content_auc
from abovefold_trainer.evaluation.aggregation import aggregate_content_auc, aggregate_results
from abovefold_trainer.evaluation.baselines import (
    COSINE_BASELINE,
    RANDOM_BASELINE,
    Ranker,
    create_baselines,
    replay_ranker,
)
from abovefold_trainer.evaluation.replay import Predictions, Replay
from abovefold_trainer.evaluation.results import EvaluationResults

type ProgressTracker = Callable[[str], AbstractContextManager[ProgressCallback]]
"""Given a stage's label, returns a context that yields the stage's progress callback."""


@dataclass(frozen=True)
class Evaluation:
    predictions: Predictions  # from the multi-user replay
    results: EvaluationResults | None  # None if the log has no labels

    def to_json(self) -> dict[str, object]:
        """Return the output of ``evaluate --json``."""
        if self.results is None:
            return {"impressions": len(self.predictions)}
        return self.results.to_json()


def ignore_progress(label: str) -> AbstractContextManager[ProgressCallback]:
    return nullcontext(lambda done, total: None)


def evaluate_model(
    model_directory: str | os.PathLike[str],
    log: ClickLog,
    *,
    extra_baselines: Mapping[str, Ranker] | None = None,
    device: Device = "auto",
    threads: int | None = None,
    track_progress: ProgressTracker = ignore_progress,
) -> Evaluation:
    """Replay a log through a model and the baselines.

    Args:
        model_directory: A directory written by ``abovefold init`` or ``abovefold export``.
        log: The log to replay. It should be later than the model's training data.
        extra_baselines: By label, rankers to compare with in addition to the built-in ones.
        device: As for ``Recommender``.
        threads: As for ``Recommender``.
        track_progress: Called once for each stage.

    Returns:
        The model's predictions, and all rankers' metrics if ``log`` has labels.

    Raises:
        ModelError: The model is missing, corrupt or of a newer format.
        DeviceError: ``device`` is ``"cuda"``, and CUDA cannot be used.
    """
    artifact = ModelArtifact(model_directory, verify=False)  # the recommender verifies the files
    open_recommender = partial(
        Recommender, ":memory:", model_directory, device=device, threads=threads
    )
    with open_recommender() as recommender:
        with track_progress("Adding articles") as progress:
            replay = Replay(log, recommender, progress)
        if not log.has_labels:
            # No impression is recorded, so one replay is enough. The multi-user one is faster.
            with track_progress("Replaying") as progress:
                return Evaluation(replay.run_multi_user(progress), results=None)
        with track_progress("Replaying alone") as progress:
            single_user_predictions = replay.run_single_user(progress)
        with track_progress("Replaying shared") as progress:
            multi_user_predictions = replay.run_multi_user(progress)
    single_user_label = f"{artifact.manifest.arch}, alone"
    model_predictions = {
        single_user_label: single_user_predictions,
        f"{artifact.manifest.arch}, shared": multi_user_predictions,
    }

    baselines = {**create_baselines(replay.embeddings), **(extra_baselines or {})}
    baseline_predictions = {}
    with track_progress("Replaying the baselines") as progress:
        for label, ranker in baselines.items():
            baseline_predictions[label] = replay_ranker(log, ranker)
            progress(len(baseline_predictions), len(baselines))

    results = aggregate_results(
        log,
        model_predictions,
        baseline_predictions,
        embeddings=replay.embeddings,
        is_training_article=_find_training_articles(artifact, log),
    )
    if queries := content_auc.build_content_queries(log):
        with open_recommender() as recommender, track_progress("Measuring content AUC") as progress:
            values = content_auc.score_model(log, queries, recommender, replay.embeddings, progress)
        baseline_values = {
            label: content_auc.score_baseline(log, queries, baselines[label])
            for label in (RANDOM_BASELINE, COSINE_BASELINE)
        }
        user_ids = [impression.user_id for impression in queries]
        summary = aggregate_content_auc(user_ids, single_user_label, values, baseline_values)
        results = replace(results, content_auc=summary)
    return Evaluation(multi_user_predictions, results)


def _find_training_articles(artifact: ModelArtifact, log: ClickLog) -> Mask:
    training_hashes = np.fromfile(artifact.verify_file(TRAINING_HASHES_FILE), "<u4")
    return np.isin(hash_article_texts(log.articles), training_hashes)
