"""The run directory. Runs of earlier formats are tested in ``tests/compatibility``."""

import json
import shutil

import pytest
import torch

from abovefold import ModelError
from abovefold_trainer.models.hybrid.config import HybridModelConfig
from abovefold_trainer.models.registry import ARCHITECTURES
from abovefold_trainer.models.serving import ModelShape
from abovefold_trainer.models.weights import load_weights
from abovefold_trainer.training.run_artifact import RUN_FORMAT, RunArtifact


@pytest.mark.parametrize("arch", list(ARCHITECTURES))
def test_every_tensor_of_a_model_has_exactly_one_saved_key(arch):
    shape = ModelShape(embedding_dim=8, vector_dim=4, category_count=2)
    model = ARCHITECTURES[arch].load_builder().build_serving_model(shape, HybridModelConfig())
    tensors = [*model.parameters(), *model.buffers()]
    assert sorted(map(id, model.get_weights().values())) == sorted(map(id, tensors))


def test_loading_and_saving_reproduces_the_files(run_directory, tmp_path):
    RunArtifact.load(run_directory).save(tmp_path)
    for path in run_directory.iterdir():
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()
    manifest = json.loads((tmp_path / "run.json").read_bytes())
    assert manifest["format"] == 2
    assert manifest["features"]["max_history_length"] == 100


def test_model_is_built_with_the_saved_constants(run_directory, tmp_path):
    directory = shutil.copytree(run_directory, tmp_path / "run")
    fields = RUN_FORMAT.read_manifest(directory)
    fields["model"]["skip_penalty"] = 3.0
    RUN_FORMAT.write_manifest(directory, fields)
    assert RunArtifact.load(directory).model.hybrid.config == HybridModelConfig(skip_penalty=3.0)


def test_corrupt_file_is_named(run_directory, tmp_path):
    directory = shutil.copytree(run_directory, tmp_path / "run")
    (directory / "model.safetensors").write_bytes(b"")
    with pytest.raises(ModelError, match=r"corrupt: model\.safetensors"):
        RunArtifact.load(directory)


@pytest.mark.parametrize(
    ("source", "message"),
    [({}, "'bias' is missing"), ({"bias": torch.ones(1)}, r"shape \[1\], not \[3\]")],
)
def test_mismatched_weights_are_rejected(source, message):
    with pytest.raises(ValueError, match=message):
        load_weights({"bias": torch.zeros(3)}, source)
