"""Helpers for tests that run parts of the trainer. Importing this module imports torch."""

from abovefold_trainer.training.distributed import create_single_device_fabric
from abovefold_trainer.training.preparation import prepare_training_data


def make_training_data(log, config, feature_config=None):
    return prepare_training_data(log, config, create_single_device_fabric("cpu"), feature_config)


def make_dataset(log, config):
    return config.architecture.load_builder().build_dataset(make_training_data(log, config))


def read_weights(run_directory):
    return (run_directory / "model.safetensors").read_bytes()
