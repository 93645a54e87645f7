"""The training loop, checkpoints, tuning and the run directory."""
