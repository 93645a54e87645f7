"""Early stopping on the latest examples, followed by a refit on all of them."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from lightning_fabric import Fabric

from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.models.base import AnyBuilder, TrainingDataset, TrainingModule
from abovefold_trainer.models.weights import Weights
from abovefold_trainer.training.checkpoint import Checkpoint
from abovefold_trainer.training.loop_config import DEFAULT_LOOP_CONFIG, LoopConfig
from abovefold_trainer.training.trainer import Trainer

_LOSSES_KEY = "losses"  # in a checkpoint

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EpochResult:
    epoch: int  # 0 is the untrained model
    validation_loss: float

    def __str__(self) -> str:
        return f"epoch {self.epoch} (validation loss {self.validation_loss:.3f})"


def find_best_epoch(losses: list[float]) -> EpochResult:
    """Return the first minimum of ``losses``, which is indexed by epoch. NaN counts as infinity."""
    losses = [math.inf if math.isnan(loss) else loss for loss in losses]
    return EpochResult(losses.index(min(losses)), min(losses))


def get_train_size(
    example_count: int, config: TrainingConfig, loop_config: LoopConfig = DEFAULT_LOOP_CONFIG
) -> int:
    """Return the number of examples that precede the validation set."""
    requested_size = round(example_count * config.validation_share)
    validation_size = min(requested_size, example_count - 1, loop_config.max_validation_size)
    return example_count - max(1, validation_size)


def should_stop_early(losses: list[float], config: TrainingConfig) -> bool:
    if not losses:
        return False
    epoch_count = len(losses) - 1
    return epoch_count >= min(config.epochs, find_best_epoch(losses).epoch + config.patience)


def run_epochs(
    trainer: Trainer,
    config: TrainingConfig,
    losses: list[float],
    on_segment_end: Callable[[], None] = lambda: None,
) -> Iterator[EpochResult]:
    """Train and validate until early stopping, appending each validation loss to ``losses``."""
    while not should_stop_early(losses, config):
        if trainer.epoch_count < len(losses):
            trainer.train_epoch(on_segment_end)
        losses.append(trainer.compute_validation_loss())
        yield EpochResult(trainer.epoch_count, losses[-1])


def fit_with_early_stopping(
    builder: AnyBuilder,
    dataset: TrainingDataset,
    config: TrainingConfig,
    fabric: Fabric,
    checkpoint: Checkpoint,
    loop_config: LoopConfig,
) -> tuple[TrainingModule[Any], EpochResult]:
    """Find the best number of epochs, then train a new module on all examples for that many."""
    saved_state = checkpoint.load_state()
    losses: list[float] = saved_state[_LOSSES_KEY].tolist() if saved_state else []

    def create_trainer(train_size: int) -> Trainer:
        trainer = Trainer(builder, dataset, train_size, config, fabric, loop_config)
        if saved_state:  # it belongs to the first trainer that is created
            trainer.load_state(saved_state)
            saved_state.clear()
        return trainer

    def save_checkpoint(trainer: Trainer) -> None:
        checkpoint.save_if_due(partial(_get_checkpoint_state, trainer, losses))

    # A checkpoint is saved only during an epoch, so its losses identify the phase that saved it.
    if not should_stop_early(losses, config):
        trainer = create_trainer(get_train_size(len(dataset), config, loop_config))
        for result in run_epochs(trainer, config, losses, partial(save_checkpoint, trainer)):
            logger.info("Epoch %d: validation loss %.4f", result.epoch, result.validation_loss)
    best = find_best_epoch(losses)
    if len(losses) <= config.epochs:
        logger.info("Stopping early: no gain since epoch %d", best.epoch)

    # The latest clicks are the most like future ones, so the final model trains on them too.
    logger.info("Training on all the clicks, for %d epoch(s)", best.epoch)
    trainer = create_trainer(len(dataset))
    while trainer.epoch_count < best.epoch:
        trainer.train_epoch(partial(save_checkpoint, trainer))
    return trainer.get_eval_module(), best


def _get_checkpoint_state(trainer: Trainer, losses: list[float]) -> Weights:
    return {**trainer.get_state(), _LOSSES_KEY: torch.tensor(losses, dtype=torch.float64)}
