"""A starter on a bag of random word vectors, for tests in which quality is irrelevant."""

from collections import Counter

import numpy as np
import onnx
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from abovefold import sample
from abovefold_export.starter.onnx_encoder import create_starter_model

_GRAPH = """
<ir_version: 8, opset_import: ["": 13]>
tiny (int64[n, t] input_ids, int64[n, t] attention_mask) => (float[n, t, d] tokens) {
    rows = Gather(words, input_ids)
    tokens = MatMul(rows, mixing)
}
"""
_UNKNOWN_TOKEN = "?"
_MAX_VOCABULARY_SIZE = 1000


def write_encoder(directory, seed=0, embedding_dim=16):
    """Write ``tokenizer.json`` and ``model.onnx`` to a new ``directory``, and return it."""
    directory.mkdir(parents=True)
    tokenizer = _build_tokenizer()
    tokenizer.save(str(directory / "tokenizer.json"))
    model = onnx.parser.parse_model(_GRAPH)
    rng = np.random.default_rng(seed)
    row_counts = {"words": tokenizer.get_vocab_size(), "mixing": embedding_dim}
    for name, row_count in row_counts.items():
        weights = rng.standard_normal((row_count, embedding_dim), np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, directory / "model.onnx")
    return directory


def write_model(directory, seed=0, embedding_dim=16):
    """Write an encoder and its starter inside ``directory``, and return the starter's path."""
    encoder_directory = write_encoder(directory / f"encoder-{seed}", seed, embedding_dim)
    model_directory = directory / f"model-{seed}"
    create_starter_model(str(encoder_directory), model_directory)
    return model_directory


def _build_tokenizer():
    counts = Counter(word for article in sample.stories() for word in article.text.lower().split())
    words = [word for word, _ in counts.most_common(_MAX_VOCABULARY_SIZE) if word.isalpha()]
    vocabulary = {word: index for index, word in enumerate([_UNKNOWN_TOKEN, *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token=_UNKNOWN_TOKEN))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer
