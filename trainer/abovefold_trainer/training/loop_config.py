"""Frozen constants of the training loop. A user's settings are in ``TrainingConfig``."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LoopConfig:
    steps_per_segment: int = 128  # each segment is seeded separately, so a run can resume at any
    checkpoint_interval_seconds: float = 30
    max_ema_steps: int = 1000  # the EMA's time constant is one epoch, up to this many steps
    validation_batch_size: int = 128
    max_validation_size: int = 131_072  # more examples would not change which epoch is best
    autocast_device_types: tuple[str, ...] = ("cuda",)


DEFAULT_LOOP_CONFIG = LoopConfig()
