"""Resuming an interrupted run."""

import logging
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from abovefold.config import FeatureConfig
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.training.checkpoint import compute_run_key
from abovefold_trainer.training.loop_config import LoopConfig
from abovefold_trainer.training.train import train
from abovefold_trainer.training.trainer import Trainer
from support.factories import STORIES, make_config
from support.training import make_training_data, read_weights

LOG = simulate_click_log(STORIES, user_count=60)
SAVE_EVERY_STEP = LoopConfig(steps_per_segment=1, checkpoint_interval_seconds=0)


@pytest.fixture
def step_counter(monkeypatch):
    """Counts training steps, and interrupts training when ``count`` reaches ``limit``."""
    counter = SimpleNamespace(count=0, limit=None)
    train_step = Trainer.train_step

    def count_step(trainer, batch):
        if counter.count == counter.limit:
            raise KeyboardInterrupt
        train_step(trainer, batch)
        counter.count += 1

    monkeypatch.setattr(Trainer, "train_step", count_step)
    return counter


@pytest.mark.parametrize(("arch", "batch_size"), [("hybrid", 32), ("ncf-sbert-category", 600)])
def test_interrupted_run_resumes_to_the_same_weights(
    tmp_path, small_encoder, step_counter, arch, batch_size
):
    config = make_config(arch, encoder=small_encoder, epochs=2, batch_size=batch_size)
    expected = train(LOG, tmp_path / "uninterrupted", config, loop_config=SAVE_EVERY_STEP)
    expected_step_count = step_counter.count
    step_counter.count = 0
    # Within and between epochs, in both the validation phase and the refit.
    for limit in (1, 3, 4, 7, 10):
        step_counter.limit = limit
        with pytest.raises(KeyboardInterrupt):
            train(LOG, tmp_path / "run", config, loop_config=SAVE_EVERY_STEP)
        assert sorted(path.suffix for path in tmp_path.iterdir()) == ["", ".checkpoint"]
    step_counter.limit = None
    assert train(LOG, tmp_path / "run", config, loop_config=SAVE_EVERY_STEP) == expected
    assert step_counter.count == expected_step_count
    assert read_weights(tmp_path / "run") == read_weights(tmp_path / "uninterrupted")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "uninterrupted"]


def test_corrupt_checkpoint_restarts_training(tmp_path, small_encoder, caplog):
    caplog.set_level(logging.WARNING)
    config = make_config(encoder=small_encoder, epochs=0)
    run_key = compute_run_key(make_training_data(LOG, config), config)
    (tmp_path / f"run.{run_key}-1.checkpoint").write_bytes(b"corrupt")
    train(LOG, tmp_path / "run", config)
    assert "is corrupt" in caplog.text
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_run_key_depends_on_log_settings_and_features_but_not_device(small_encoder):
    config = make_config(encoder=small_encoder)
    data = make_training_data(LOG, config)
    run_key = compute_run_key(data, config)
    assert compute_run_key(data, replace(config, device="auto")) == run_key
    other_keys = [
        compute_run_key(data, replace(config, seed=1)),
        compute_run_key(replace(data, log=replace(LOG, impressions=LOG.impressions[:-1])), config),
        compute_run_key(replace(data, feature_config=FeatureConfig(recency_boost=0.0)), config),
    ]
    assert len({run_key, *other_keys}) == 4


def test_run_key_equals_the_released_one():
    data = SimpleNamespace(
        log=SimpleNamespace(compute_digest=lambda: "digest"),
        embeddings=torch.empty(160, 384),
        feature_config=FeatureConfig(),
    )
    assert compute_run_key(data, TrainingConfig()) == "ab6f131219a6"
