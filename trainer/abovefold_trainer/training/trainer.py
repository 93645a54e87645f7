"""The epoch loop, for every architecture and any number of processes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from tqdm import tqdm

from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.models.base import AnyBuilder, Batch, TrainingDataset, TrainingModule
from abovefold_trainer.models.weights import Weights, add_key_prefix, load_weights
from abovefold_trainer.training.distributed import create_autocast_context, shard_indices
from abovefold_trainer.training.loop_config import DEFAULT_LOOP_CONFIG, LoopConfig

# Keys and key prefixes in a checkpoint.
_STEP_COUNT_KEY = "steps"
_MODULE_PREFIX = "live."
_EVAL_MODULE_PREFIX = "result."
_OPTIMIZER_PREFIX = "optimizer."


class Trainer:
    """Trains a new module on the first ``train_size`` examples, and validates on the rest.

    Attributes:
        module: The module that the optimizer updates. To evaluate, use ``get_eval_module``.
        step_count: The number of optimizer steps so far.
    """

    def __init__(
        self,
        builder: AnyBuilder,
        dataset: TrainingDataset,
        train_size: int,
        config: TrainingConfig,
        fabric: Fabric,
        loop_config: LoopConfig = DEFAULT_LOOP_CONFIG,
    ) -> None:
        self._dataset = dataset
        self._train_size = train_size
        self._config = config
        self._fabric = fabric
        self._loop_config = loop_config
        self._steps_per_epoch = math.ceil(train_size / config.batch_size / fabric.world_size)
        self.step_count = 0

        torch.manual_seed(config.seed)
        module = builder.build_module(dataset, train_size, config.dimensions).to(fabric.device)
        self.module: TrainingModule[Any] = module
        self._optimizer = self.module.build_optimizer(config.learning_rate, config.weight_decay)
        self._eval_module: TrainingModule[Any] = self.module
        self._ema_model = None
        if self.module.uses_ema:
            decay = 1 - 1 / min(self._steps_per_epoch, loop_config.max_ema_steps)
            self._ema_model = AveragedModel(module.model, multi_avg_fn=get_ema_multi_avg_fn(decay))
            # The first update is a plain copy. Doing it now starts the average at the initial
            # weights, and makes every later update independent of the averager's own counter.
            self._ema_model.update_parameters(module.model)
            self._eval_module = self.module.copy_with_model(self._ema_model.module)
        self._compute_loss = fabric.setup_module(module) if fabric.world_size > 1 else module

    @property
    def epoch_count(self) -> int:
        """The number of complete epochs."""
        return self.step_count // self._steps_per_epoch

    def get_eval_module(self) -> TrainingModule[Any]:
        """Return the result of training so far, in evaluation mode."""
        self.module.flush_updates(self._optimizer)
        return self._eval_module.eval()

    def train_epoch(self, on_segment_end: Callable[[], None] = lambda: None) -> None:
        """Finish the current epoch. A state saved in ``on_segment_end`` resumes exactly."""
        fabric = self._fabric
        batch_size = self._config.batch_size
        epoch, completed_steps = divmod(self.step_count, self._steps_per_epoch)
        self._seed_rng(epoch)
        order = torch.randperm(self._train_size, dtype=torch.int32, device="cpu")
        remaining = shard_indices(order, fabric)[completed_steps * batch_size :]
        self.module.train()
        with tqdm(
            desc=f"Epoch {epoch + 1}",
            total=self._steps_per_epoch,
            initial=completed_steps,
            leave=False,
            disable=None if fabric.is_global_zero else True,
        ) as progress_bar:
            for segment in remaining.split(self._loop_config.steps_per_segment * batch_size):
                self._seed_rng(epoch, self.step_count + 1, fabric.global_rank)
                indices = segment.to(fabric.device, torch.int64)
                for batch in self._dataset.iterate_batches(indices, batch_size):
                    self.train_step(batch)
                    progress_bar.update()
                on_segment_end()

    def train_step(self, batch: Batch) -> None:
        self._optimizer.zero_grad()
        batch = self.module.prepare_batch(batch, self._optimizer)
        with create_autocast_context(self._fabric.device, self._loop_config.autocast_device_types):
            loss = self._compute_loss(batch)
        loss.backward()
        self._optimizer.step()
        self.step_count += 1
        if self._ema_model is not None:
            self._ema_model.update_parameters(self.module.model)

    @torch.no_grad()
    def compute_validation_loss(self) -> float:
        fabric = self._fabric
        module = self.get_eval_module()
        all_indices = torch.arange(self._train_size, len(self._dataset), device=fabric.device)
        indices = shard_indices(all_indices, fabric)
        total_loss = torch.zeros((), device=fabric.device)
        torch.manual_seed(0)  # the same negatives every time, so that losses are comparable
        batch_size = self._loop_config.validation_batch_size
        for batch in self._dataset.iterate_batches(indices, batch_size):
            total_loss += batch.example_count * module(batch)
        mean_loss = fabric.all_reduce(total_loss / len(indices))
        assert isinstance(mean_loss, Tensor)
        return float(mean_loss)

    def get_state(self) -> Weights:
        """Return everything that ``load_state`` needs, as named tensors."""
        state = {_STEP_COUNT_KEY: torch.tensor(self.step_count), **self._get_weights()}
        for index, parameter_state in self._optimizer.state_dict()["state"].items():
            state |= add_key_prefix(f"{_OPTIMIZER_PREFIX}{index}.", parameter_state)
        return state

    def load_state(self, state: Weights) -> None:
        self.step_count = int(state[_STEP_COUNT_KEY])
        weights = self._get_weights()
        load_weights(weights, {key: state[key] for key in weights})
        optimizer_state = self._optimizer.state_dict()
        for key, tensor in state.items():
            if key.startswith(_OPTIMIZER_PREFIX):
                index, name = key.removeprefix(_OPTIMIZER_PREFIX).split(".")
                optimizer_state["state"].setdefault(int(index), {})[name] = tensor
        self._optimizer.load_state_dict(optimizer_state)

    def _get_weights(self) -> Weights:
        return {
            **add_key_prefix(_MODULE_PREFIX, self.module.get_weights()),
            **add_key_prefix(_EVAL_MODULE_PREFIX, self._eval_module.get_weights()),
        }

    def _seed_rng(self, *spawn_key: int) -> None:
        seed_sequence = np.random.SeedSequence(self._config.seed, spawn_key=spawn_key)
        torch.manual_seed(int(seed_sequence.generate_state(1)[0]))
