"""Traces a sentence-transformers model to a float32 ONNX graph."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from abovefold.errors import ModelError, summarize_error
from abovefold_export.encoder_artifact import POOLED_OUTPUT, FloatEncoder
from abovefold_export.onnx_graph import load_model, make_float_value_info, replace_items
from abovefold_export.torch_export.scorer_tracing import OPSET
from abovefold_trainer.text.sentence_encoder import get_prompt, load_sentence_encoder

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

_OPTIMUM_GRAPH_FILE = "model.onnx"


def load_traceable_encoder(name: str, prompt: str | None) -> SentenceTransformer:
    """Load a sentence-transformers model on the CPU.

    Args:
        name: A Hugging Face model name or a directory.
        prompt: The prefix of every text, or ``None`` for the model's default prompt.

    Raises:
        ModelError: The model cannot be loaded, or it needs a step outside the traced graph that
            the SDK does not implement.
    """
    # Eager attention traces to standard operators, which every execution provider supports.
    encoder = load_sentence_encoder(name, "cpu", prompt, attn_implementation="eager")
    if not getattr(encoder.tokenizer, "is_fast", False):
        raise ModelError(
            "cannot export this encoder: it is not a transformer with a fast tokenizer"
        )
    pooling_includes_prompt = all(getattr(module, "include_prompt", True) for module in encoder)
    if get_prompt(encoder) and not pooling_includes_prompt:
        raise ModelError("cannot export this encoder: its pooling leaves out the prompt")
    if encoder.truncate_dim:
        raise ModelError("cannot export this encoder: it truncates its embeddings (truncate_dim)")
    return encoder


def trace_encoder(encoder: SentenceTransformer, name: str) -> FloatEncoder:
    """Trace ``encoder``, including its pooling and dense layers, with optimum.

    Raises:
        ModelError: optimum does not support the encoder's architecture.
    """
    from optimum.exporters.onnx import onnx_export_from_model

    logging.getLogger("optimum").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        try:
            # optimum's validation is redundant: the parity check follows, on real text.
            onnx_export_from_model(
                encoder, directory, task="feature-extraction", opset=OPSET, do_validation=False
            )
        except Exception as error:  # the exception type depends on the architecture
            raise ModelError(
                f"optimum cannot export this encoder: {summarize_error(error)}"
            ) from error
        model = load_model(Path(directory, _OPTIMUM_GRAPH_FILE))
    replace_items(model.graph.output, [make_float_value_info(POOLED_OUTPUT)])
    tokenizer_json = encoder.tokenizer.backend_tokenizer.to_str()
    assert encoder.max_seq_length  # every transformer has a token limit
    return FloatEncoder(name, model, tokenizer_json, encoder.max_seq_length, get_prompt(encoder))
