"""From a click log to a run directory."""

import logging
import os
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from abovefold.config import FeatureConfig
from abovefold.model.id_vocabulary import IdVocabulary, hash_ids
from abovefold.utils.paths import resolve_encoder_name
from abovefold.utils.validation import validate_path
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.click_log import hash_article_texts
from abovefold_trainer.data.loading import LogSource, load_click_log
from abovefold_trainer.models.serving import ServingModel
from abovefold_trainer.models.training_data import TrainingData
from abovefold_trainer.training.checkpoint import Checkpoint, compute_run_key
from abovefold_trainer.training.distributed import distributed_context
from abovefold_trainer.training.early_stopping import EpochResult, fit_with_early_stopping
from abovefold_trainer.training.loop_config import DEFAULT_LOOP_CONFIG, LoopConfig
from abovefold_trainer.training.preparation import prepare_training_data
from abovefold_trainer.training.run_artifact import RUN_FORMAT, RunArtifact

_SAMPLE_ARTICLE_COUNT = 256
_PLACEHOLDER_USER_ID = "reader"  # the sample user of a model without ids

logger = logging.getLogger(__name__)


def train(
    log_source: LogSource,
    output_directory: str | os.PathLike[str],
    config: TrainingConfig,
    *,
    feature_config: FeatureConfig | None = None,
    loop_config: LoopConfig = DEFAULT_LOOP_CONFIG,
) -> EpochResult | None:
    """Train a model and write its run atomically, resuming from a checkpoint if there is one.

    Args:
        log_source: A click log, or the files that contain one.
        output_directory: The run directory. An existing run is replaced.
        config: The settings.
        feature_config: The feature constants, which are saved with the run.
        loop_config: The constants of the training loop.

    Returns:
        The best epoch. Under torchrun, every process but the first returns ``None``.

    Raises:
        InputError: The log is invalid, or ``output_directory`` contains something else.
        ModelError: The encoder cannot be loaded.
        DeviceError: ``config.device`` is unavailable.
    """
    config = replace(config, encoder=resolve_encoder_name(config.encoder))
    output_directory = validate_path(output_directory, "out").resolve()
    builder = config.architecture.load_builder()
    with distributed_context(config.device) as fabric:
        is_writer = fabric.is_global_zero
        writer = RUN_FORMAT.write_atomically(output_directory) if is_writer else nullcontext()
        with writer as temporary_directory:
            data = prepare_training_data(load_click_log(log_source), config, fabric, feature_config)
            dataset = builder.build_dataset(data)
            logger.info(
                "Training %s on %d examples, on %d %s process(es)",
                config.arch,
                len(dataset),
                fabric.world_size,
                fabric.device.type.upper(),
            )
            checkpoint = Checkpoint(
                output_directory,
                compute_run_key(data, config),
                fabric,
                loop_config.checkpoint_interval_seconds,
            )
            module, best = fit_with_early_stopping(
                builder, dataset, config, fabric, checkpoint, loop_config
            )
            if temporary_directory:
                _build_run(module.to_serving_model(), data, config).save(temporary_directory)
        checkpoint.remove_file()
    return best if is_writer else None


def _build_run(model: ServingModel, data: TrainingData, config: TrainingConfig) -> RunArtifact:
    articles = data.log.articles
    order = np.random.default_rng(0).permutation(len(data.embedded_rows))
    sample_indices = order[:_SAMPLE_ARTICLE_COUNT]
    empty_vocabulary = IdVocabulary(hash_ids([]))
    return RunArtifact(
        config=config,
        feature_config=data.feature_config,
        categories=data.categories,
        model=model,
        user_vocabulary=data.user_vocabulary if model.uses_ids else empty_vocabulary,
        article_vocabulary=data.article_vocabulary if model.uses_ids else empty_vocabulary,
        text_hashes=np.unique(hash_article_texts(articles)),
        sample_articles=[articles[row] for row in data.embedded_rows[sample_indices]],
        sample_embeddings=data.embeddings[sample_indices.tolist()].cpu().numpy(),
        sample_user_id=data.log.impressions[-1].user_id if model.uses_ids else _PLACEHOLDER_USER_ID,
    )
