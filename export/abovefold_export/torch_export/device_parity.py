"""Checks that embedding, training and serving on a device give the CPU's results."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from abovefold import Encoder, sample
from abovefold.errors import DeviceError, ModelError
from abovefold.types import Device
from abovefold.utils.arrays import FloatArray
from abovefold_export.torch_export.exporter import export_run
from abovefold_export.torch_export.score_parity import ModelParity, measure_model_parity
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.text.sentence_encoder import encode_texts, load_sentence_encoder
from abovefold_trainer.training.distributed import resolve_device
from abovefold_trainer.training.early_stopping import EpochResult
from abovefold_trainer.training.run_artifact import RunArtifact
from abovefold_trainer.training.train import train

_MIN_COSINE = 0.999
# Each device has its own random number generator, so two runs differ as two seeds do.
_MAX_RELATIVE_LOSS_DIFFERENCE = 0.1


@dataclass(frozen=True, kw_only=True)
class DeviceCheckConfig:
    """What ``check_device`` trains."""

    architectures: tuple[str, ...] = ("ncf-sbert-category", "hybrid")
    encoder: str = TrainingConfig().encoder
    epochs: int = 6


def check_device(device: Device, config: DeviceCheckConfig | None = None) -> Iterator[str]:
    """Compare ``device`` with the CPU on the sample articles, yielding a message for each check.

    Raises:
        DeviceError: ``device`` is unavailable, or a check fails.
    """
    config = config or DeviceCheckConfig()
    articles = sample.stories()
    texts = [article.text for article in articles]
    embeddings = encode_texts(load_sentence_encoder(config.encoder, resolve_device(device)), texts)
    cpu_embeddings = encode_texts(load_sentence_encoder(config.encoder, "cpu"), texts)
    yield check_embeddings(embeddings, cpu_embeddings)

    log = simulate_click_log(articles)
    with tempfile.TemporaryDirectory(prefix="abovefold-") as temporary_directory:
        run_directory = Path(temporary_directory, "run")
        model_directory = Path(temporary_directory, "model")
        for arch in config.architectures:
            cpu_config = TrainingConfig(
                arch=arch, encoder=config.encoder, epochs=config.epochs, device="cpu"
            )
            cpu_result = train(log, run_directory, cpu_config)
            result = train(log, run_directory, replace(cpu_config, device=device))
            assert cpu_result and result
            yield check_training(arch, result, cpu_result)

            export_run(run_directory, model_directory)
            run = RunArtifact.load(run_directory)
            parity = measure_model_parity(model_directory, run, articles, cpu_embeddings, device)
            yield check_serving(arch, Encoder(model_directory, device=device).provider, parity)
    yield "All checks passed"


def check_embeddings(actual: FloatArray, expected: FloatArray) -> str:
    min_cosine = float(np.min((actual * expected).sum(axis=1)))
    message = f"Embedding: lowest cosine to the CPU's {min_cosine:.4f}"
    return _require_passed(message, min_cosine >= _MIN_COSINE)


def check_training(arch: str, actual: EpochResult, expected: EpochResult) -> str:
    difference = abs(actual.validation_loss / expected.validation_loss - 1)
    has_learned = actual.epoch > 0
    message = f"Training {arch}: {actual}, against the CPU's {expected}"
    return _require_passed(message, has_learned and difference <= _MAX_RELATIVE_LOSS_DIFFERENCE)


def check_serving(arch: str, provider: str, parity: ModelParity) -> str:
    try:
        parity.raise_if_failed()
    except ModelError:
        raise DeviceError(f"serving {arch} differs from the CPU: {parity}") from None
    return f"Serving {arch} with {provider}:\n{parity}"


def _require_passed(message: str, has_passed: bool) -> str:
    if not has_passed:
        raise DeviceError(f"this check failed: {message}")
    return message
