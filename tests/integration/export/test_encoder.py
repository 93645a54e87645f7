import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abovefold import Encoder
from abovefold.model.artifact import FLOAT_ENCODER_FILE, INT8_ENCODER_FILE, TOKENIZER_FILE
from abovefold.model.encoder import build_encoder_inputs, load_tokenizer
from abovefold.model.session import CPU_PROVIDER, OnnxSession
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.text.sentence_encoder import load_sentence_encoder
from support.factories import STORIES

TEXTS = [
    *(article.text for article in STORIES[::16]),
    "Short",
    "Ünïcödé, 日本語, русский and 🙂",
    " ".join(article.text for article in STORIES[::7]),  # exceeds the token limit
]


@pytest.fixture(scope="module")
def encoder(model_directory):
    return Encoder(model_directory, device="cpu")


@pytest.fixture(scope="module")
def expected_embeddings():
    original = load_sentence_encoder(TrainingConfig().encoder, "cpu")
    return original.encode(TEXTS, normalize_embeddings=True)


def test_int8_encoder_matches_sentence_transformers(encoder, expected_embeddings):
    assert (encoder.encode(TEXTS) * expected_embeddings).sum(axis=1).min() > 0.99


def test_float_encoder_matches_sentence_transformers_in_a_padded_batch(
    model_directory, expected_embeddings
):
    tokenizer = load_tokenizer(model_directory / TOKENIZER_FILE)
    inputs = build_encoder_inputs([tokenizer.encode(text).ids for text in TEXTS])
    [actual] = OnnxSession(model_directory / FLOAT_ENCODER_FILE, CPU_PROVIDER).run(inputs)
    assert (actual * expected_embeddings).sum(axis=1).min() > 0.99


def test_float_encoder_uses_only_standard_operators(model_directory):
    graph = onnx.load_model(model_directory / FLOAT_ENCODER_FILE, load_external_data=False).graph
    assert {node.domain for node in graph.node} == {""}


def test_weights_cannot_saturate_without_vnni(model_directory):
    graph = onnx.load_model(model_directory / INT8_ENCODER_FILE).graph
    names = {node.input[1] for node in graph.node if node.op_type == "DynamicQuantizeMatMul"}
    weights = [
        onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.name in names
    ]
    assert len(weights) >= 30
    assert 2 * 255 * max(int(np.abs(matrix).max()) for matrix in weights) < 2**15


@given(st.lists(st.text(max_size=40), max_size=4))
def test_embeddings_have_unit_length_and_are_independent_of_the_batch(encoder, texts):
    embeddings = encoder.encode(texts)
    assert embeddings.dtype == np.float32
    assert embeddings.shape == (len(texts), encoder.dimensions)
    assert np.allclose(np.linalg.norm(embeddings, axis=1), 1, atol=1e-5)
    assert embeddings.tolist() == [encoder.encode([text])[0].tolist() for text in texts]
