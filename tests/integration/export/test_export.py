"""Exporting a run: the files, the parity checks and the encoder's options."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from sentence_transformers.sentence_transformer.modules import Pooling

from abovefold import Encoder, ModelError
from abovefold.config import FeatureConfig
from abovefold.model.artifact import ModelArtifact
from abovefold.model.artifact_format import compute_file_checksum
from abovefold_export.encoder_parity import EncoderParity
from abovefold_export.torch_export.exporter import export_run
from abovefold_export.torch_export.score_parity import (
    MAX_SCORE_ERROR,
    ModelParity,
    measure_model_parity,
)
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.text.sentence_encoder import load_sentence_encoder
from abovefold_trainer.training.run_artifact import RunArtifact
from abovefold_trainer.training.train import train
from support.factories import STORIES, make_config

LOG = simulate_click_log(STORIES, user_count=60)


def save_custom_encoder(base_encoder, directory, **pooling_options):
    """Save ``base_encoder`` with another pooling, a document prompt and a short token limit."""
    encoder = load_sentence_encoder(base_encoder, "cpu")
    encoder[1] = Pooling(encoder.get_embedding_dimension(), **pooling_options)
    encoder.max_seq_length = 8
    encoder.prompts = {"query": "a new ", "passage": "the city council "}
    encoder.default_prompt_name = None
    encoder.save(str(directory))
    return encoder


def test_manifest_has_the_checksum_of_every_file(model_directory):
    manifest = json.loads((model_directory / "manifest.json").read_text())
    checksums = {path.name: compute_file_checksum(path) for path in model_directory.iterdir()}
    del checksums["manifest.json"]
    assert (manifest["format"], manifest["sha256"]) == (2, checksums)


def test_model_is_small_and_names_no_user_or_article(model_directory):
    content = b"".join(path.read_bytes() for path in model_directory.iterdir())
    assert len(content) < 30e6
    for secret in ("simulated-", STORIES[0].id, STORIES[0].title, str(model_directory.parent)):
        assert secret.encode() not in content


def test_feature_config_is_copied_from_training_to_the_model(small_encoder, tmp_path):
    feature_config = FeatureConfig(max_history_length=4, recency_boost=0.5)
    config = make_config(encoder=small_encoder, epochs=0)
    train(LOG, tmp_path / "run", config, feature_config=feature_config)
    export_run(tmp_path / "run", tmp_path / "model")
    assert ModelArtifact(tmp_path / "model").manifest.feature_config == feature_config


def test_failed_encoder_parity_keeps_the_existing_model(small_encoder, tiny_models, tmp_path):
    train(LOG, tmp_path / "run", make_config(encoder=small_encoder, epochs=0))
    run = RunArtifact.load(tmp_path / "run")
    replace(run, sample_embeddings=np.roll(run.sample_embeddings, 1, axis=1)).save(tmp_path / "run")
    model_directory = shutil.copytree(tiny_models[0], tmp_path / "model")
    with pytest.raises(ModelError, match=r"mean cosine .* must be at least 0\.99"):
        export_run(tmp_path / "run", model_directory)
    assert ModelArtifact(model_directory).manifest == ModelArtifact(tiny_models[0]).manifest
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "run"]


def test_scores_that_differ_from_torch_are_rejected(run_directory, model_directory):
    run = RunArtifact.load(run_directory)
    articles = run.sample_articles[:40]
    embeddings = run.sample_embeddings[:40].astype(np.float32)
    parity = measure_model_parity(model_directory, run, articles, embeddings)
    assert parity.score_error < MAX_SCORE_ERROR
    with torch.no_grad():
        run.model.hybrid.inverse_temperature.log_scale += 0.5
    with pytest.raises(ModelError, match="scores differ"):
        measure_model_parity(model_directory, run, articles, embeddings).raise_if_failed()


@pytest.mark.parametrize(("mean_cosine", "score_error"), [(np.nan, 0.0), (1.0, np.nan)])
def test_nan_fails_the_parity_check(mean_cosine, score_error):
    with pytest.raises(ModelError):
        ModelParity(EncoderParity(1, mean_cosine, 1.0), score_error).raise_if_failed()


def test_encoder_pooling_prompt_and_token_limit_are_exported(small_encoder, tmp_path):
    encoder = save_custom_encoder(small_encoder, tmp_path / "encoder", pooling_mode="max")
    train(LOG, tmp_path / "run", make_config(encoder=str(tmp_path / "encoder"), epochs=0))
    export_run(tmp_path / "run", tmp_path / "model")
    texts = [article.text for article in STORIES[:20]]
    actual = Encoder(tmp_path / "model").encode(texts)

    def compute_cosines(model, prompt):
        return (actual * model.encode(texts, prompt=prompt, normalize_embeddings=True)).sum(1)

    prompt = encoder.prompts["passage"]
    assert compute_cosines(encoder, prompt).min() > 0.99 > compute_cosines(encoder, "").mean()
    encoder.max_seq_length = 64
    assert compute_cosines(encoder, prompt).mean() < 0.99


def test_pooling_that_excludes_the_prompt_is_rejected(small_encoder, tmp_path):
    save_custom_encoder(small_encoder, tmp_path / "encoder", include_prompt=False)
    train(LOG, tmp_path / "run", make_config(encoder=str(tmp_path / "encoder"), epochs=0))
    with pytest.raises(ModelError, match=r"pooling .* the prompt"):
        export_run(tmp_path / "run", tmp_path / "model")
