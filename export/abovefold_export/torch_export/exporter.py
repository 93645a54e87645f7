"""From a run, or from a sentence-transformers model alone, to a model directory."""

import logging
import os
from functools import partial
from pathlib import Path

import numpy as np

from abovefold.errors import ModelError
from abovefold.model.artifact import (
    ARTICLE_VOCABULARY_FILE,
    MODEL_FORMAT,
    TRAINING_HASHES_FILE,
    USER_VOCABULARY_FILE,
)
from abovefold.utils.validation import validate_path
from abovefold_export.encoder_artifact import (
    CALIBRATION_TEXT_COUNT,
    FloatEncoder,
    load_shuffled_articles,
)
from abovefold_export.encoder_parity import EncoderParity
from abovefold_export.starter.builder import check_no_trained_model, write_starter
from abovefold_export.torch_export import encoder_tracing
from abovefold_export.torch_export.score_parity import ModelParity, measure_model_parity
from abovefold_export.torch_export.scorer_tracing import write_scorer_graphs
from abovefold_trainer.text.sentence_encoder import encode_texts
from abovefold_trainer.training.run_artifact import RunArtifact

_BUNDLED_PARITY_ARTICLES = 32

logger = logging.getLogger(__name__)


def export_run(
    run_directory: str | os.PathLike[str], output_directory: str | os.PathLike[str]
) -> ModelParity:
    """Export a run, replacing ``output_directory`` only if the result agrees with torch.

    Returns:
        How closely the exported embeddings and scores match torch's.

    Raises:
        InputError: ``output_directory`` contains anything but a model.
        ModelError: The run is corrupt, its encoder cannot be exported, or the parity check fails.
    """
    run = RunArtifact.load(validate_path(run_directory, "run"))
    config = run.config
    with MODEL_FORMAT.write_atomically(validate_path(output_directory, "out")) as directory:
        logger.info("Tracing the encoder")
        torch_encoder = encoder_tracing.load_traceable_encoder(config.encoder, config.prompt)
        # The bundled sample is used too, since it has abstracts and the run's articles may not.
        # No article is used for both calibration and the parity check.
        bundled_articles = load_shuffled_articles()
        split = min(CALIBRATION_TEXT_COUNT, len(run.sample_articles) // 2)
        calibration_articles = (
            run.sample_articles[:split] + bundled_articles[-CALIBRATION_TEXT_COUNT:]
        )
        bundled_articles = bundled_articles[:_BUNDLED_PARITY_ARTICLES]
        bundled_texts = [article.text for article in bundled_articles]
        bundled_embeddings = encode_texts(torch_encoder, bundled_texts)
        if bundled_embeddings.shape[1] != run.sample_embeddings.shape[1]:
            raise ModelError(f"{config.encoder} has changed since the run was trained")
        encoder = encoder_tracing.trace_encoder(torch_encoder, config.encoder)
        encoder.write_files(directory, calibration_articles)
        _write_scorer_and_manifest(run, encoder, directory)

        logger.info("Comparing with torch")
        articles = run.sample_articles[split:] + bundled_articles
        embeddings = np.concatenate([run.sample_embeddings[split:], bundled_embeddings])
        parity = measure_model_parity(directory, run, articles, embeddings)
        parity.raise_if_failed()
    return parity


def export_starter(
    encoder_name: str, output_directory: str | os.PathLike[str], prompt: str | None = None
) -> EncoderParity:
    """Write an untrained model on the sentence-transformers model ``encoder_name``.

    Returns:
        How closely the exported embeddings match torch's.

    Raises:
        InputError: ``output_directory`` contains anything but an untrained model.
        ModelError: The encoder cannot be exported, or the parity check fails.
    """
    output_directory = validate_path(output_directory, "out")
    check_no_trained_model(output_directory)
    with MODEL_FORMAT.write_atomically(output_directory) as directory:
        logger.info("Tracing the encoder")
        torch_encoder = encoder_tracing.load_traceable_encoder(encoder_name, prompt)
        encoder = encoder_tracing.trace_encoder(torch_encoder, encoder_name)
        return write_starter(encoder, partial(encode_texts, torch_encoder), directory)


def _write_scorer_and_manifest(run: RunArtifact, encoder: FloatEncoder, directory: Path) -> None:
    item_feature_count = write_scorer_graphs(run.model, directory)
    run.user_vocabulary.hashes.tofile(directory / USER_VOCABULARY_FILE)
    run.article_vocabulary.hashes.tofile(directory / ARTICLE_VOCABULARY_FILE)
    run.text_hashes.tofile(directory / TRAINING_HASHES_FILE)
    encoder.write_manifest(
        directory,
        run.config.arch,
        run.sample_embeddings.shape[1],
        run.config.dimensions,
        item_feature_count,
        run.categories,
        feature_config=run.feature_config,
    )
