import shutil
from dataclasses import fields, replace

import pytest

from abovefold import ModelError
from abovefold.config import FeatureConfig
from abovefold.model.artifact import MODEL_FILES, MODEL_FORMAT, Manifest, ModelArtifact
from abovefold.model.migrations import add_feature_config
from support.factories import copy_modified_model


@pytest.fixture
def model_copy(tiny_models, tmp_path):
    return shutil.copytree(tiny_models[0], tmp_path / "model")


def test_manifest_round_trips(model_copy):
    manifest = replace(
        ModelArtifact(model_copy).manifest, feature_config=FeatureConfig(like_weight=9)
    )
    assert Manifest.from_fields(manifest.to_fields()) == manifest


def test_migration_defines_every_feature_constant():
    """Otherwise a format 1 model would take a default that it was not trained with."""
    assert list(add_feature_config({})["features"]) == [f.name for f in fields(FeatureConfig)]


def test_format_1_manifest_keeps_its_fingerprints(model_copy):
    current = ModelArtifact(model_copy)
    manifest_fields = MODEL_FORMAT.read_manifest(model_copy)
    del manifest_fields["features"]
    replace(MODEL_FORMAT, migrations=()).write_manifest(model_copy, manifest_fields)
    migrated = ModelArtifact(model_copy)
    assert migrated.format_version == 1
    assert migrated.manifest.feature_config.max_history_length == 100
    assert migrated.model_fingerprint == current.model_fingerprint
    assert migrated.encoder_fingerprint == current.encoder_fingerprint


def test_missing_manifest_key_is_a_model_error(model_copy):
    manifest_fields = MODEL_FORMAT.read_manifest(model_copy)
    del manifest_fields["traits"]
    MODEL_FORMAT.write_manifest(model_copy, manifest_fields)
    with pytest.raises(ModelError, match="corrupt: 'traits'"):
        ModelArtifact(model_copy)


def test_every_file_is_verified(model_copy):
    for filename in MODEL_FILES:
        path = model_copy / filename
        content = path.read_bytes()
        path.write_bytes(content[:-1] if content else b"x")
        with pytest.raises(ModelError, match=f"{filename} does not match its checksum"):
            ModelArtifact(model_copy)
        path.unlink()
        with pytest.raises(ModelError, match=f"{filename} cannot be read"):
            ModelArtifact(model_copy)
        path.write_bytes(content)


@pytest.mark.parametrize(
    ("filename", "is_same_encoder"), [("tokenizer.json", False), ("article.onnx", True)]
)
def test_fingerprints_follow_the_files(tiny_models, tmp_path, filename, is_same_encoder):
    original = ModelArtifact(tiny_models[0])
    copy_modified_model(tiny_models[0], tmp_path / "copy", filename, lambda data: data + b" ")
    modified = ModelArtifact(tmp_path / "copy")
    assert modified.model_fingerprint != original.model_fingerprint
    assert (modified.encoder_fingerprint == original.encoder_fingerprint) == is_same_encoder
