"""The interfaces that an architecture implements before it is added to the registry."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Protocol, Self

from torch import Tensor, nn
from torch.optim import Optimizer

from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.models.hybrid.config import HybridModelConfig
from abovefold_trainer.models.serving import ModelShape, ServingModel
from abovefold_trainer.models.training_data import TrainingData
from abovefold_trainer.models.weights import Weights


class Batch(Protocol):
    @property
    def example_count(self) -> int: ...


class TrainingDataset(Protocol):
    """A click log as a sequence of examples, oldest first."""

    def __len__(self) -> int: ...

    def iterate_batches(self, indices: Tensor, batch_size: int) -> Iterator[Batch]:
        """Build the examples at ``indices`` on the device, sampling with torch's global RNG."""


class TrainingModule[Model: nn.Module](nn.Module, ABC):
    """A model and its loss. ``forward`` takes a batch and returns the mean loss."""

    uses_ema: ClassVar[bool] = False  # validate and export a moving average of the weights

    def __init__(self, model: Model, data: TrainingData) -> None:
        super().__init__()
        self.model = model
        self.data = data

    @abstractmethod
    def get_weights(self) -> Weights:
        """Return the tensors that a checkpoint saves."""

    @abstractmethod
    def build_optimizer(self, learning_rate: float, weight_decay: float) -> Optimizer: ...

    @abstractmethod
    def to_serving_model(self) -> ServingModel: ...

    def prepare_batch(self, batch: Any, optimizer: Any) -> Batch:
        """Called before each training step, so that a lazy optimizer can update what it reads."""
        prepared: Batch = batch
        return prepared

    def flush_updates(self, optimizer: Any) -> None:
        """Called before evaluation, so that a lazy optimizer can apply its deferred updates."""

    def copy_with_model(self, model: nn.Module) -> Self:
        """Return a copy that evaluates ``model``, and shares ``data`` with this module."""
        replacements = {id(self.model): model, id(self.data): self.data}
        return copy.deepcopy(self, replacements)


class ArchitectureBuilder[Dataset: TrainingDataset, Module: TrainingModule[Any]](ABC):
    """Builds the parts of one architecture."""

    @abstractmethod
    def build_dataset(self, data: TrainingData) -> Dataset: ...

    def build_labelled_dataset(self, data: TrainingData) -> Dataset:
        """Return one example for each impression item, with no negative sampling."""
        raise NotImplementedError("only a pointwise architecture trains on labelled pairs")

    @abstractmethod
    def build_module(self, dataset: Dataset, train_size: int, vector_dim: int) -> Module:
        """Return an untrained module that has statistics of only ``train_size`` examples."""

    @abstractmethod
    def build_serving_model(self, shape: ModelShape, config: HybridModelConfig) -> ServingModel:
        """Return an untrained model, into which a run's weights can be loaded."""

    @abstractmethod
    def build_test_scorer(self, dataset: Dataset, test_log: ClickLog) -> Callable[[Module], Tensor]:
        """Return a function that scores each impression item of ``test_log``, in order.

        ``test_log`` has the same articles as the log of ``dataset``.
        """


type AnyBuilder = ArchitectureBuilder[Any, Any]
