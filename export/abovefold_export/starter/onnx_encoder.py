"""Creates a starter model from a pretrained ONNX encoder, for ``abovefold init``."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
from onnx import GraphProto, TensorProto, numpy_helper
from onnx.helper import make_node

from abovefold.errors import ModelError, summarize_error
from abovefold.model.artifact import MODEL_FORMAT, TOKENIZER_FILE
from abovefold.model.encoder import build_encoder_inputs, load_tokenizer
from abovefold.model.session import CPU_PROVIDER, OnnxSession
from abovefold.model.signatures import ATTENTION_MASK, TOKEN_IDS
from abovefold.utils.arrays import FloatArray, normalize_rows
from abovefold.utils.paths import resolve_encoder_name
from abovefold.utils.validation import validate_path
from abovefold_export.encoder_artifact import POOLED_OUTPUT, FloatEncoder
from abovefold_export.encoder_parity import EncoderParity
from abovefold_export.onnx_graph import load_model, make_float_value_info, replace_items
from abovefold_export.starter.builder import check_no_trained_model, write_starter
from abovefold_export.starter.encoder_directory import (
    EXPORT_HINT,
    GRAPH_FILES,
    download_encoder,
    find_graph_file,
    read_max_tokens,
    read_pooling_mode,
    read_tokenizer_fields,
)

_TOKEN_TYPE_IDS = "token_type_ids"
_QUANTIZED_OPERATORS = ("MatMulInteger", "MatMulNBits")


def create_starter_model(
    encoder_name: str, output_directory: str | os.PathLike[str], prompt: str = ""
) -> EncoderParity:
    """Write a starter model, atomically and without torch.

    Args:
        encoder_name: A directory or a Hugging Face model, with a float32 ONNX graph and a
            ``tokenizer.json``.
        output_directory: The model directory. An existing starter there is replaced.
        prompt: The prefix of every text that is embedded.

    Returns:
        How closely the quantized encoder matches the original.

    Raises:
        InputError: ``output_directory`` contains a trained model or unrelated files.
        ModelError: The encoder cannot be downloaded, is unsupported or quantizes badly.
    """
    encoder_name = resolve_encoder_name(encoder_name)
    output_directory = validate_path(output_directory, "output_directory")
    check_no_trained_model(output_directory)
    with MODEL_FORMAT.write_atomically(output_directory) as directory:
        encoder = _load_encoder(encoder_name, prompt)
        encode_original = partial(_encode_texts, encoder, encoder.write_tokenizer(directory))
        return write_starter(encoder, encode_original, directory)


def _load_encoder(name: str, prompt: str) -> FloatEncoder:
    """Load an encoder, and adapt its graph to the SDK's inputs and single pooled output."""
    directory = Path(name) if Path(name).is_absolute() else download_encoder(name)
    graph_path = find_graph_file(directory)
    tokenizer_fields = read_tokenizer_fields(directory)
    if graph_path is None or not tokenizer_fields:
        raise ModelError(
            f"{name} needs {TOKENIZER_FILE}, and {' or '.join(GRAPH_FILES)}: or {EXPORT_HINT}"
        )

    model = load_model(graph_path)
    graph = model.graph
    if any(node.op_type in _QUANTIZED_OPERATORS for node in graph.node):
        raise ModelError(f"{graph_path} is already quantized: use the float32 model")
    input_names = {value.name for value in graph.input}
    if not {TOKEN_IDS, ATTENTION_MASK} <= input_names:
        raise ModelError(
            f"{graph_path} is not a text encoder: it must take {TOKEN_IDS} and {ATTENTION_MASK}"
        )

    if _TOKEN_TYPE_IDS in input_names:
        _remove_token_type_input(graph)
    if all(value.name != POOLED_OUTPUT for value in graph.output):
        if read_pooling_mode(directory) == "cls":
            _append_cls_pooling(graph)
        else:
            _append_mean_pooling(graph)
    replace_items(graph.output, [make_float_value_info(POOLED_OUTPUT)])
    max_tokens = read_max_tokens(directory)
    return FloatEncoder(name, model, json.dumps(tokenizer_fields), max_tokens, prompt)


def _remove_token_type_input(graph: GraphProto) -> None:
    """Compute the token type ids in the graph. They are all zero for a single-segment text."""
    zeros_node = make_node("Sub", [TOKEN_IDS, TOKEN_IDS], [_TOKEN_TYPE_IDS])
    replace_items(graph.node, [zeros_node, *graph.node])
    replace_items(graph.input, [value for value in graph.input if value.name != _TOKEN_TYPE_IDS])


def _append_cls_pooling(graph: GraphProto) -> None:
    """Select the embedding of each text's first token."""
    token_embeddings = graph.output[0].name
    index = numpy_helper.from_array(np.array(0, np.int64), "pooling.index")
    graph.initializer.append(index)
    graph.node.append(make_node("Gather", [token_embeddings, index.name], [POOLED_OUTPUT], axis=1))


def _append_mean_pooling(graph: GraphProto) -> None:
    """Sum each text's unmasked token embeddings. After normalization, this equals their mean."""
    token_embeddings = graph.output[0].name
    shape = numpy_helper.from_array(np.array([0, 1, -1], np.int64), "pooling.shape")
    float_mask = "pooling.float_mask"  # (batch, tokens)
    row_mask = "pooling.row_mask"  # (batch, 1, tokens)
    token_sum = "pooling.token_sum"  # (batch, 1, embedding_dim)
    graph.initializer.append(shape)
    graph.node.extend(
        [
            make_node("Cast", [ATTENTION_MASK], [float_mask], to=TensorProto.FLOAT),
            make_node("Reshape", [float_mask, shape.name], [row_mask]),
            make_node("MatMul", [row_mask, token_embeddings], [token_sum]),
            make_node("Flatten", [token_sum], [POOLED_OUTPUT]),
        ]
    )


def _encode_texts(encoder: FloatEncoder, tokenizer_path: Path, texts: list[str]) -> FloatArray:
    """Return the float32 encoder's unit-length embeddings of ``texts``."""
    tokenizer = load_tokenizer(tokenizer_path)
    # The session holds two copies of the weights, so it must not outlive this call.
    session = OnnxSession(encoder.model.SerializeToString(), CPU_PROVIDER, threads=0)
    try:
        token_ids = [tokenizer.encode(encoder.prompt + text).ids for text in texts]
        rows = [session.run(build_encoder_inputs([sequence]))[0] for sequence in token_ids]
        embeddings = np.concatenate(rows)
    except Exception as error:  # onnxruntime's errors have no narrower base class
        raise ModelError(f"{encoder.name} does not run: {summarize_error(error)}") from error
    return normalize_rows(embeddings)
