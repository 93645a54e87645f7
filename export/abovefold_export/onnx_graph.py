"""Helpers that load, edit and save ONNX models."""

from collections.abc import MutableSequence, Sequence
from pathlib import Path

import onnx
from onnx import ModelProto, TensorProto, ValueInfoProto
from onnx.external_data_helper import set_external_data, uses_external_data

from abovefold.errors import ModelError

_MIN_EXTERNAL_BYTES = 1024  # shape inference needs the values of smaller tensors in the graph
_ALIGNMENT_BYTES = 64


def load_model(path: Path) -> ModelProto:
    """Load an ONNX file that contains its own weights.

    Raises:
        ModelError: The file is corrupt, or its weights are external data.
    """
    content = path.read_bytes()
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:  # onnx has no class of its own for decoding errors
        raise ModelError(f"{path} is not an ONNX model, or is truncated") from error
    if any(uses_external_data(tensor) for tensor in model.graph.initializer):
        raise ModelError("cannot use this encoder: its weights are not inside its ONNX file")
    return model


def make_float_value_info(name: str) -> ValueInfoProto:
    """Declare a float32 graph input or output of unspecified shape."""
    return onnx.helper.make_tensor_value_info(name, TensorProto.FLOAT, shape=None)


def replace_items[Item](field: MutableSequence[Item], items: Sequence[Item]) -> None:
    """Replace the contents of a repeated message field, which protobuf cannot assign to."""
    del field[:]
    field.extend(items)


def write_external_data(model: ModelProto, path: Path) -> None:
    """Move the model's large initializers to ``path``, so that several graphs can share them.

    The model must then be saved in the same directory as ``path``.
    """
    with path.open("wb") as file:
        for tensor in model.graph.initializer:
            content = tensor.raw_data
            if len(content) < _MIN_EXTERNAL_BYTES:
                continue
            padding_length = -file.tell() % _ALIGNMENT_BYTES
            file.write(bytes(padding_length))
            set_external_data(tensor, path.name, offset=file.tell(), length=len(content))
            file.write(content)
            tensor.ClearField("raw_data")
