"""``train``: determinism, early stopping, devices and multiple processes."""

import logging
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

from abovefold import DeviceError, ModelError
from abovefold.features.article import encode_categories
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.training.distributed import create_single_device_fabric
from abovefold_trainer.training.early_stopping import get_train_size
from abovefold_trainer.training.loop_config import LoopConfig
from abovefold_trainer.training.run_artifact import RunArtifact
from abovefold_trainer.training.train import train
from abovefold_trainer.training.trainer import Trainer
from support.factories import SPORTS, STORIES, make_config
from support.training import make_dataset, read_weights

LOG = simulate_click_log(STORIES, user_count=60)

both_model_families = pytest.mark.parametrize("arch", ["hybrid", "ncf-sbert-category"])


@pytest.fixture
def arch():
    return "hybrid"


@pytest.fixture
def config(arch, small_encoder):
    return make_config(arch, encoder=small_encoder)


def test_log_without_skips_improves_the_model(tmp_path, config):
    impressions = [
        replace(
            impression,
            item_rows=impression.item_rows[impression.is_clicked],
            is_clicked=np.ones(1, bool),
        )
        for impression in LOG.impressions
    ]
    assert train(replace(LOG, impressions=impressions), tmp_path / "run", config).epoch == 1


@both_model_families
def test_seed_determines_the_weights(tmp_path, config):
    def train_weights(seed):
        train(LOG, tmp_path / "run", replace(config, seed=seed))
        return read_weights(tmp_path / "run")

    assert train_weights(1) == train_weights(1) != train_weights(2)


def test_early_stopping_refits_for_the_best_epoch_count(tmp_path, config, caplog):
    caplog.set_level(logging.INFO)
    config = replace(config, epochs=200, learning_rate=0.05)
    best = train(LOG, tmp_path / "stopped", config)
    assert f"no gain since epoch {best.epoch}" in caplog.text
    untrained = train(LOG, tmp_path / "untrained", replace(config, epochs=0))
    assert best.validation_loss < untrained.validation_loss
    train(LOG, tmp_path / "exact", replace(config, epochs=best.epoch))
    assert read_weights(tmp_path / "stopped") == read_weights(tmp_path / "exact")


def test_untrained_run_ranks_by_content(mind_directory, tmp_path):
    train(mind_directory, tmp_path / "run", make_config(epochs=0))
    run = RunArtifact.load(tmp_path / "run")
    model = run.model.hybrid
    category_codes = torch.from_numpy(encode_categories(run.sample_articles, run.categories))
    vectors, _ = model.embed_articles(
        torch.from_numpy(run.sample_embeddings).float(), category_codes
    )
    is_clicked = torch.tensor([article.id in SPORTS for article in run.sample_articles])
    affinity = model.compute_affinity(vectors[is_clicked], torch.ones(len(SPORTS)), vectors)
    top_rows = affinity.masked_fill(is_clicked, -np.inf).topk(10).indices
    assert [run.sample_articles[row].category for row in top_rows].count("sports") >= 7


def test_validation_set_is_the_latest_clicks(config):
    dataset = make_dataset(LOG, config)
    train_size = get_train_size(len(dataset), config)
    assert (train_size, len(dataset)) == (96, 120)
    for index in (0, train_size, len(dataset) - 1):
        [batch] = dataset.iterate_batches(torch.tensor([index]), 1)
        impression = LOG.impressions[index]
        [clicked_row] = impression.item_rows[impression.is_clicked]
        assert batch.impression_candidates.rows[0, 0] == clicked_row


def test_ema_starts_at_the_initial_weights_and_averages_over_an_epoch(config):
    dataset = make_dataset(LOG, config)
    builder = config.architecture.load_builder()
    trainer = Trainer(builder, dataset, len(dataset), config, create_single_device_fabric("cpu"))
    initial = trainer.module.model.projection.weight.detach().clone()
    trainer.train_step(next(dataset.iterate_batches(torch.arange(8), 8)))
    current = trainer.module.model.projection.weight
    assert not torch.equal(current, initial)
    # An epoch is two steps.
    averaged = trainer.get_eval_module().model.projection.weight
    torch.testing.assert_close(averaged, (initial + current) / 2)
    assert trainer.get_eval_module().data is dataset.data


@both_model_families
def test_two_processes_share_embedding_and_training(
    mind_directory, tmp_path, monkeypatch, arch, config
):
    monkeypatch.setenv("ABOVEFOLD_CACHE", str(tmp_path / "cache"))
    launcher = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    command = f"-m abovefold train --arch {arch} --epochs 3 --device cpu"
    paths = [mind_directory, "--encoder", config.encoder, "--out", tmp_path / "run"]
    result = subprocess.run(
        [sys.executable, *launcher.split(), *command.split(), *paths],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Wrote") == result.stderr.count("on 2 CPU process") == 1
    shards = map(safetensors.torch.load_file, tmp_path.rglob("cache/**/*.safetensors"))
    # The second shard is padded with one text, which the first process may have cached already.
    assert sorted(len(shard["keys"]) for shard in shards) in ([79, 80], [80, 80])

    # One process with the same total batch size should reach a similar loss.
    single_process_config = replace(config, epochs=3, batch_size=2 * config.batch_size)
    expected = train(mind_directory, tmp_path / "single", single_process_config)
    losses = [float(loss) for loss in re.findall(r"validation loss ([\d.]+)", result.stderr)]
    assert abs(min(losses) - expected.validation_loss) < (losses[0] - min(losses)) / 4


@both_model_families
def test_mixed_precision_learns_with_every_tensor_on_the_device(config):
    config = replace(config, batch_size=16)
    dataset = make_dataset(LOG, config)
    trainer = Trainer(
        config.architecture.load_builder(),
        dataset,
        get_train_size(len(dataset), config),
        config,
        create_single_device_fabric("cpu"),
        LoopConfig(autocast_device_types=("cpu",)),
    )
    initial_loss = trainer.compute_validation_loss()
    # A tensor created with no device lands on "meta", as it would on the CPU in a CUDA run.
    with torch.device("meta"):
        trainer.train_epoch()
        trainer.train_epoch()
        assert trainer.compute_validation_loss() < initial_loss


@pytest.mark.parametrize("encoder", ["./missing", "/no/such/directory", "a/b/c", "~nobody1/x"])
def test_mistyped_encoder_path_is_not_downloaded(tmp_path, encoder):
    with pytest.raises(ModelError, match="no encoder directory"):
        train(LOG, tmp_path / "run", make_config(encoder=encoder))


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_unavailable_cuda_is_an_error(tmp_path):
    with pytest.raises(DeviceError, match="cannot use CUDA"):
        train(LOG, tmp_path / "run", make_config(device="cuda"))
