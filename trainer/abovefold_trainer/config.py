"""The settings of a training run. This module imports no torch, so errors are reported early."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from abovefold.errors import InputError
from abovefold.files.text_io import read_lines
from abovefold.types import DEVICES, Device
from abovefold.utils.validation import (
    MAX_ID_LENGTH,
    validate_choice,
    validate_identifier,
    validate_integer,
    validate_number,
    validate_string,
)
from abovefold_trainer.models.registry import ARCHITECTURES, DEFAULT_ARCHITECTURE, ArchitectureSpec

# The keys of settings files and of run.json. Checkpoint and study names depend on their order.
SETTING_NAMES = (
    "arch",
    "encoder",
    "prompt",
    "epochs",
    "seed",
    "device",
    "dimensions",
    "batch_size",
    "learning_rate",
    "weight_decay",
    "validation_share",
    "patience",
)

_MAX_VALUES = {"seed": 2**63 - 1, "dimensions": 4096, "batch_size": 2**20}
_MAX_WEIGHT_DECAY = 100


@dataclass(frozen=True, init=False)
class TrainingConfig:
    """The user's settings. One that is omitted or ``None`` takes the architecture's default.

    Attributes:
        arch: A key of ``ARCHITECTURES``.
        encoder: A sentence-transformers name or directory.
        prompt: The prefix of every text. ``None`` selects the encoder's own prompt.
        epochs: The maximum number of epochs.
        dimensions: The length of an article vector.
        batch_size: Examples per step in each process.
        validation_share: The fraction of the latest examples that is held out.
        patience: Epochs without a lower validation loss before training stops.

    Raises:
        InputError: A setting is unknown, or its value is invalid.
    """

    arch: str
    encoder: str
    prompt: str | None
    epochs: int
    seed: int
    device: Device
    dimensions: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    validation_share: float
    patience: int

    def __init__(self, /, **settings: Any) -> None:
        if unknown_names := settings.keys() - set(SETTING_NAMES):
            raise InputError(
                f"there is no setting {min(unknown_names)!r}: "
                f"choose from {', '.join(SETTING_NAMES)}"
            )
        settings = {"arch": DEFAULT_ARCHITECTURE} | _drop_none_values(settings)
        arch = validate_choice(settings["arch"], "arch", list(ARCHITECTURES))
        settings = {**ARCHITECTURES[arch].defaults, **settings}
        _validate_settings(settings)
        for name in SETTING_NAMES:
            object.__setattr__(self, name, settings[name])

    @classmethod
    def from_file(cls, path: Path, **overrides: Any) -> Self:
        """Read a TOML settings file. ``overrides`` other than ``None`` take precedence."""
        try:
            table = tomllib.loads("".join(read_lines(path)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not a TOML file of settings: {error}") from None
        settings = {name.lower().replace("-", "_"): value for name, value in table.items()}
        if len(settings) < len(table):
            raise InputError(f"{path}: a setting is given twice")
        try:
            cls(**settings)  # without the overrides, so that only the file's errors name the file
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return cls(**settings | _drop_none_values(overrides))

    @property
    def architecture(self) -> ArchitectureSpec:
        return ARCHITECTURES[self.arch]

    def to_settings(self) -> dict[str, Any]:
        """Return each value under its name in ``SETTING_NAMES``, in that order."""
        return {name: getattr(self, name) for name in SETTING_NAMES}


def _drop_none_values(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _validate_settings(settings: dict[str, Any]) -> None:
    validate_choice(settings["device"], "device", DEVICES)
    validate_identifier(settings["encoder"], "encoder")
    if settings["prompt"] is not None:
        validate_string(settings["prompt"], "prompt", max_length=MAX_ID_LENGTH)
    for name in ("epochs", "seed"):
        validate_integer(settings[name], name, min_value=0)
    for name in ("dimensions", "batch_size", "patience"):
        validate_integer(settings[name], name, min_value=1)
    for name, max_value in _MAX_VALUES.items():
        if settings[name] > max_value:
            raise InputError(f"{name} must be at most {max_value}")
    validate_number(settings["weight_decay"], "weight_decay", max_value=_MAX_WEIGHT_DECAY)
    for name in ("learning_rate", "validation_share"):
        if validate_number(settings[name], name, max_value=1) in (0, 1):
            raise InputError(f"{name} must be above 0 and below 1")
