"""Trains and evaluates abovefold's models. Start at ``abovefold_trainer.training.train``."""

# Imported first, so that onnxruntime's telemetry is disabled before another library loads it.
import abovefold  # noqa: F401
