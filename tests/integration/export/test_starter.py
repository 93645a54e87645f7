import json

import numpy as np
import pytest

from abovefold import Encoder, InputError, ModelError, Recommender
from abovefold_export.encoder_parity import EncoderParity
from abovefold_export.starter.onnx_encoder import create_starter_model
from abovefold_trainer.text.sentence_encoder import load_sentence_encoder
from support.factories import SPORTS, STORIES, get_categories, read_files, record_clicks
from support.tiny_model import write_encoder

# The second text exceeds the token limit, so encoders agree only if they truncate it alike.
TEXTS = [STORIES[0].text, "a long story " * 60 + "about volcanoes " * 200]


@pytest.fixture
def encoder_directory(tmp_path):
    directory = write_encoder(tmp_path / "encoder")
    (directory / "1_Pooling").mkdir()
    return directory


def test_init_matches_the_exported_encoder_and_personalizes(run_cli, model_directory, tmp_path):
    output_directory = tmp_path / "starter"
    result = run_cli("init", "--out", output_directory)
    assert "mean cosine to the original 0.99" in result.out
    actual = Encoder(output_directory).encode(TEXTS)
    expected = Encoder(model_directory).encode(TEXTS)
    assert (actual * expected).sum(axis=1).min() > 0.98
    with Recommender(":memory:", output_directory) as recommender:
        recommender.add_articles(STORIES)
        record_clicks(recommender, "me", SPORTS)
        assert get_categories(recommender.top_k("me")).count("sports") >= 6


def test_export_without_a_run_writes_a_starter(run_cli, small_encoder, tmp_path):
    output_directory = tmp_path / "starter"
    result = run_cli("export", "--encoder", small_encoder, "--out", output_directory)
    assert "mean cosine to the original" in result.out
    actual = Encoder(output_directory).encode(TEXTS)
    expected = load_sentence_encoder(small_encoder, "cpu").encode(TEXTS, normalize_embeddings=True)
    assert (actual * expected).sum(axis=1).min() > 0.99
    with Recommender(":memory:", output_directory) as recommender:
        recommender.add_articles(STORIES)
        record_clicks(recommender, "me", SPORTS)
        assert len(recommender.top_k("me", 10)) == 10


def test_pooling_mode_and_token_limit_come_from_the_encoder_directory(encoder_directory, tmp_path):
    (encoder_directory / "sentence_bert_config.json").write_text('{"max_seq_length": 2}')
    create_starter_model(str(encoder_directory), tmp_path / "mean")
    (encoder_directory / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    create_starter_model(str(encoder_directory), tmp_path / "cls")

    texts = ["the", "the new", "the new city"]
    mean_pooled = Encoder(tmp_path / "mean").encode(texts)
    cls_pooled = Encoder(tmp_path / "cls").encode(texts)
    assert np.array_equal(mean_pooled[1], mean_pooled[2])
    assert mean_pooled[0] @ mean_pooled[1] < 0.95 < cls_pooled[0] @ cls_pooled[1]


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("model.onnx", "not a model", "not an ONNX model"),
        ("model.onnx", "", "not a text encoder"),
        ("tokenizer.json", "{", "not valid JSON"),
        ("tokenizer.json", '{"a": 1}', "tokenizer does not load"),
        ("modules.json", json.dumps([{"type": "models.Dense"}]), "layers that its ONNX file lacks"),
        ("1_Pooling/config.json", '{"pooling_mode_max_tokens": true}', "pools by max_tokens"),
    ],
)
def test_unsupported_encoder_is_rejected(encoder_directory, tmp_path, filename, content, message):
    (encoder_directory / filename).write_text(content)
    with pytest.raises(ModelError, match=message):
        create_starter_model(str(encoder_directory), tmp_path / "model")
    assert list(tmp_path.iterdir()) == [encoder_directory]


def test_starter_does_not_replace_a_trained_model(encoder_directory, model_directory):
    with pytest.raises(InputError, match="holds a trained model"):
        create_starter_model(str(encoder_directory), model_directory)


def test_interrupted_init_keeps_the_existing_model(encoder_directory, tmp_path, monkeypatch):
    create_starter_model(str(encoder_directory), tmp_path / "model")
    expected_files = read_files(tmp_path)

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(EncoderParity, "raise_if_failed", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        create_starter_model(str(encoder_directory), tmp_path / "model", "another prompt")
    assert read_files(tmp_path) == expected_files


@pytest.mark.parametrize("arguments", [["top", "me"], ["info"], ["serve"]])
def test_missing_model_error_suggests_init(run_cli, tmp_path, monkeypatch, arguments):
    monkeypatch.setattr("abovefold.utils.paths.get_data_directory", lambda: tmp_path / "data")
    assert "`abovefold init`" in run_cli(*arguments).err
    assert list(tmp_path.iterdir()) == []
