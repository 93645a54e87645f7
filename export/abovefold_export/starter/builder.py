"""Assembles a starter model from an encoder and the scorer graphs that ship with the package."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import onnx
from onnx import ModelProto, numpy_helper
from onnx.helper import make_node

from abovefold.errors import InputError, ModelError
from abovefold.model import signatures
from abovefold.model.artifact import (
    ARTICLE_VOCABULARY_FILE,
    MODEL_FORMAT,
    TRAINING_HASHES_FILE,
    USER_VOCABULARY_FILE,
)
from abovefold.utils.arrays import FloatArray
from abovefold.utils.pca import compute_principal_axes
from abovefold_export.encoder_artifact import (
    CALIBRATION_TEXT_COUNT,
    FloatEncoder,
    load_shuffled_articles,
)
from abovefold_export.encoder_parity import EncoderParity
from abovefold_export.onnx_graph import load_model, make_float_value_info, replace_items

VECTOR_DIM = 96
GRAPHS_DIRECTORY = Path(__file__).with_name("graphs")
"""The untrained scorer's graphs, traced in advance for embeddings of length ``VECTOR_DIM``."""

_STARTER_ARCH = "starter"
_ITEM_FEATURE_COUNT = 1  # the item bias

logger = logging.getLogger(__name__)


def check_no_trained_model(output_directory: Path) -> None:
    """Raise ``InputError`` if a starter would replace a trained model, whose run may be gone."""
    try:
        _, fields = MODEL_FORMAT.read_unverified_manifest(output_directory)
    except ModelError:
        return
    if fields.get("arch") != _STARTER_ARCH:
        raise InputError(
            f"{output_directory} holds a trained model: "
            "delete it, or choose another directory for the starter"
        )


def write_starter(
    encoder: FloatEncoder, encode_original: Callable[[list[str]], FloatArray], directory: Path
) -> EncoderParity:
    """Write every file of a starter model, and verify its encoder.

    Args:
        encoder: The encoder to quantize.
        encode_original: Maps texts to the unquantized encoder's unit-length embeddings.
        directory: The model directory.

    Raises:
        ModelError: The quantized encoder differs too much from the original.
    """
    logger.info("Embedding the sample articles")
    articles = load_shuffled_articles()
    calibration_articles = articles[: 2 * CALIBRATION_TEXT_COUNT]
    validation_articles = articles[2 * CALIBRATION_TEXT_COUNT :]
    validation_texts = [article.text for article in validation_articles]
    # Embedding titles and abstracts separately doubles the number of samples for PCA.
    pca_texts = [text for article in articles for text in (article.title, article.abstract)]
    embeddings = encode_original(validation_texts + pca_texts)
    expected = embeddings[: len(validation_texts)]
    pca_embeddings = embeddings[len(validation_texts) :]

    encoder.write_files(directory, calibration_articles)
    _write_scorer_graphs(directory, pca_embeddings)
    for filename in TRAINING_HASHES_FILE, USER_VOCABULARY_FILE, ARTICLE_VOCABULARY_FILE:
        (directory / filename).touch()
    embedding_dim = pca_embeddings.shape[1]
    encoder.write_manifest(
        directory, _STARTER_ARCH, embedding_dim, VECTOR_DIM, _ITEM_FEATURE_COUNT, categories=[]
    )

    parity = EncoderParity.from_model(directory, validation_articles, expected)
    parity.raise_if_failed()
    return parity


def _write_scorer_graphs(directory: Path, pca_embeddings: FloatArray) -> None:
    for signature in signatures.GRAPHS:
        shutil.copyfile(GRAPHS_DIRECTORY / signature.filename, directory / signature.filename)
    article_graph_path = directory / signatures.ARTICLE_GRAPH.filename
    model = load_model(article_graph_path)
    mean, axes = compute_principal_axes(pca_embeddings, VECTOR_DIM)
    _prepend_projection(model, mean, axes)
    onnx.save_model(model, article_graph_path)


def _prepend_projection(model: ModelProto, mean: FloatArray, axes: FloatArray) -> None:
    """Make the article graph read ``(embedding - mean) @ axes.T`` in place of ``embedding``."""
    graph = model.graph
    embedding = signatures.EMBEDDING
    mean_tensor = numpy_helper.from_array(mean, "pca.mean")
    axes_tensor = numpy_helper.from_array(axes.T, "pca.axes")
    centered = "pca.centered"
    projected = "pca.projected"
    for node in graph.node:
        node.input[:] = [projected if name == embedding else name for name in node.input]
    projection_nodes = [
        make_node("Sub", [embedding, mean_tensor.name], [centered]),
        make_node("MatMul", [centered, axes_tensor.name], [projected]),
    ]
    replace_items(graph.node, [*projection_nodes, *graph.node])
    graph.initializer.extend([mean_tensor, axes_tensor])
    # The input was declared with length VECTOR_DIM, and now has the encoder's length.
    other_inputs = [value for value in graph.input if value.name != embedding]
    replace_items(graph.input, [make_float_value_info(embedding), *other_inputs])
