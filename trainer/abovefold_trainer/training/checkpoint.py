"""The state of an unfinished run, in a file next to its output directory."""

import hashlib
import logging
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
from lightning_fabric import Fabric

from abovefold.model.migrations import add_feature_config
from abovefold.utils.atomic_write import write_file_with_suffix
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.models.training_data import TrainingData
from abovefold_trainer.models.weights import Weights, serialize_weights

_SUFFIX = ".checkpoint"

logger = logging.getLogger(__name__)


def compute_run_key(data: TrainingData, config: TrainingConfig) -> str:
    """Return a hash that is equal for two runs only if one can resume the other.

    It names users' checkpoints and Optuna studies, so the text that is hashed never changes.
    """
    # Embeddings differ slightly between devices, so only their shape and the encoder's name count.
    settings = config.to_settings() | {"device": "auto"}
    settings_text = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    shape = list(data.embeddings.shape)
    text = f"('{data.log.compute_digest()}', torch.Size({shape}), Settings({settings_text}))"
    features = asdict(data.feature_config)
    if features != add_feature_config({})["features"]:  # format 1 had these as constants
        text += str(sorted(features.items()))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Checkpoint:
    """Only the first process accesses the file, so machines need no shared file system."""

    def __init__(
        self, output_directory: Path, run_key: str, fabric: Fabric, interval_seconds: float
    ) -> None:
        filename = f"{output_directory.name}.{run_key}-{fabric.world_size}{_SUFFIX}"
        self.path = output_directory.with_name(filename)
        self._fabric = fabric
        self._interval_seconds = interval_seconds
        self._last_save_time = time.monotonic()

    def load_state(self) -> Weights:
        """Return the saved state in every process. It is empty if there is no valid file."""
        state = {}
        if self._fabric.is_global_zero and self.path.exists():
            try:
                state = safetensors.torch.load(self.path.read_bytes())
                logger.info("Resuming from %s", self.path)
            except safetensors.SafetensorError:
                logger.warning("Restarting: %s is corrupt", self.path)
        return self._fabric.broadcast(state)

    def save_if_due(self, get_state: Callable[[], Weights]) -> None:
        elapsed_seconds = time.monotonic() - self._last_save_time
        if not self._fabric.is_global_zero or elapsed_seconds < self._interval_seconds:
            return
        with write_file_with_suffix(self.path, _SUFFIX) as temporary_path:
            temporary_path.write_bytes(serialize_weights(get_state()))
        self._last_save_time = time.monotonic()

    def remove_file(self) -> None:
        if self._fabric.is_global_zero:
            self.path.unlink(missing_ok=True)
