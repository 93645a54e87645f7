"""SmoothQuant-style int8 quantization of an encoder. docs/export.md explains each step."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper

from abovefold.data.quantization import compute_scales
from abovefold.model.artifact import ENCODER_WEIGHTS_FILE, FLOAT_ENCODER_FILE, INT8_ENCODER_FILE
from abovefold.utils.arrays import FloatArray
from abovefold_export.calibration import ActivationRecorder
from abovefold_export.onnx_graph import replace_items, write_external_data
from abovefold_export.quantized_nodes import (
    CONTRIB_DOMAIN,
    TensorNames,
    make_float_matmul_nodes,
    make_int8_matmul_nodes,
    make_lookup_nodes,
)

_WEIGHT_LEVELS = 63  # x86 without VNNI adds pairs of products in 16 bits: 2 * 255 * 63 fits
_TABLE_LEVELS = 127
_ACTIVATION_LEVELS = 255  # DynamicQuantizeMatMul maps its input's range to uint8
_MIN_CHANNEL_MAXIMUM = np.float32(1e-6)
_MIN_OUTPUT_NORM = 1e-12


@dataclass(frozen=True, kw_only=True)
class QuantizationConfig:
    max_activation_error: float = 0.075  # relative; a MatMul above it keeps float32 inputs
    min_table_size: int = 100_000  # elements; a smaller embedding table stays float32


_DEFAULT_CONFIG = QuantizationConfig()


@dataclass(frozen=True)
class QuantizedMatMul:
    """Approximates ``x @ weights`` by ``(x * smoothing_scales) @ (quantized * weight_scales)``.

    Attributes:
        smoothing_scales: Shape (input_channels,).
        quantized: Shape (input_channels, output_channels).
        weight_scales: Shape (output_channels,).
    """

    smoothing_scales: FloatArray
    quantized: NDArray[np.int8]
    weight_scales: FloatArray

    @classmethod
    def from_weights(cls, weights: FloatArray, channel_maxima: FloatArray) -> Self:
        """Quantize ``weights``, given the largest magnitude of each input channel."""
        # A few outlier channels would take up the whole uint8 range. Dividing each channel by the
        # square root of its maximum moves half of the outlier's log-magnitude into the weights.
        lower_bound = max(np.median(channel_maxima), _MIN_CHANNEL_MAXIMUM)
        inverse_scales = np.sqrt(np.maximum(channel_maxima, lower_bound))
        quantized, scales = quantize_matrix(weights * inverse_scales[:, None], _WEIGHT_LEVELS, 0)
        return cls(np.reciprocal(inverse_scales), quantized, scales[0])

    def measure_activation_error(self, inputs: FloatArray) -> float:
        """Return the mean relative error in an output row that quantizing ``inputs`` causes."""
        smoothed = inputs * self.smoothing_scales
        weights = self.quantized * self.weight_scales
        input_range = smoothed.max(initial=0) - smoothed.min(initial=0)
        if input_range == 0:
            return 0.0
        step = input_range / _ACTIVATION_LEVELS
        rounding_errors = np.rint(smoothed / step) * step - smoothed
        error_norms = np.linalg.norm(rounding_errors @ weights, axis=1)
        output_norms = np.linalg.norm(smoothed @ weights, axis=1)
        return float(np.mean(error_norms / (output_norms + _MIN_OUTPUT_NORM)))


def quantize_matrix(
    matrix: FloatArray, max_level: int, axis: int
) -> tuple[NDArray[np.int8], FloatArray]:
    """Return ``matrix`` as integers within ``±max_level``, and scales of length 1 on ``axis``."""
    scales = np.expand_dims(compute_scales(matrix, axis, max_level), axis)
    return np.rint(matrix / scales).astype(np.int8), scales


def write_quantized_encoder(
    model: ModelProto,
    token_ids: Sequence[list[int]],
    directory: Path,
    config: QuantizationConfig = _DEFAULT_CONFIG,
) -> None:
    """Write the int8 graph, its float32 variant and the int8 weights that they share.

    Args:
        model: A float32 encoder with one output. It is modified in place, and cannot be reused.
        token_ids: The tokenized calibration texts.
        directory: The model directory.
        config: The thresholds for leaving a layer in float32.
    """
    matrices = {
        tensor.name: tensor
        for tensor in model.graph.initializer
        if len(tensor.dims) == 2 and tensor.data_type == TensorProto.FLOAT
    }
    tables = {
        name for name, matrix in matrices.items() if math.prod(matrix.dims) >= config.min_table_size
    }
    matmuls, activation_errors = _quantize_matmuls(model, matrices, token_ids, directory)

    new_initializers: dict[str, NDArray[Any]] = {}
    int8_nodes: list[NodeProto] = []
    float_nodes: list[NodeProto] = []
    for node in model.graph.node:
        names = TensorNames(node)
        if matmul := matmuls.get(node.output[0]):
            new_initializers[names.smoothing_scales] = matmul.smoothing_scales
            new_initializers[names.quantized_weights] = matmul.quantized
            new_initializers[names.weight_scales] = matmul.weight_scales
            if activation_errors[node.output[0]] > config.max_activation_error:
                int8_nodes += make_float_matmul_nodes(node)
            else:
                int8_nodes += make_int8_matmul_nodes(node)
            float_nodes += make_float_matmul_nodes(node)
        elif node.op_type == "Gather" and node.input[0] in tables:
            table = matrices[node.input[0]]
            quantized, scales = quantize_matrix(numpy_helper.to_array(table), _TABLE_LEVELS, 1)
            new_initializers[names.quantized_weights] = quantized
            new_initializers[names.weight_scales] = scales
            int8_nodes += make_lookup_nodes(node)
            float_nodes += make_lookup_nodes(node)
        else:
            int8_nodes.append(node)
            float_nodes.append(node)

    _replace_initializers(model, int8_nodes, new_initializers)
    write_external_data(model, directory / ENCODER_WEIGHTS_FILE)
    del model.graph.value_info[:]
    if all(opset.domain != CONTRIB_DOMAIN for opset in model.opset_import):
        model.opset_import.add(domain=CONTRIB_DOMAIN, version=1)
    for filename, nodes in (INT8_ENCODER_FILE, int8_nodes), (FLOAT_ENCODER_FILE, float_nodes):
        replace_items(model.graph.node, nodes)
        onnx.save_model(model, directory / filename)


def _quantize_matmuls(
    model: ModelProto,
    matrices: Mapping[str, TensorProto],
    token_ids: Sequence[list[int]],
    directory: Path,
) -> tuple[dict[str, QuantizedMatMul], dict[str, float]]:
    """Return each MatMul by one of ``matrices`` and its mean activation error, by output name."""
    nodes = {
        node.output[0]: node
        for node in model.graph.node
        if node.op_type == "MatMul" and node.input[1] in matrices
    }
    input_names = [node.input[0] for node in nodes.values()]
    recorder = ActivationRecorder(model, input_names, token_ids, directory)
    channel_maxima = recorder.compute_channel_maxima()
    matmuls = {}
    for name, node in nodes.items():
        weights = numpy_helper.to_array(matrices[node.input[1]])
        matmuls[name] = QuantizedMatMul.from_weights(weights, channel_maxima[node.input[0]])

    mean_errors = dict.fromkeys(nodes, 0.0)
    for activations in recorder.iterate_activations():
        for name, node in nodes.items():
            error = matmuls[name].measure_activation_error(activations[node.input[0]])
            mean_errors[name] += error / len(token_ids)
    return matmuls, mean_errors


def _replace_initializers(
    model: ModelProto, nodes: Sequence[NodeProto], new_initializers: Mapping[str, NDArray[Any]]
) -> None:
    """Drop the initializers that none of ``nodes`` reads, and add ``new_initializers``."""
    used_names = {name for node in nodes for name in node.input}
    tensors = [tensor for tensor in model.graph.initializer if tensor.name in used_names]
    tensors += [numpy_helper.from_array(array, name) for name, array in new_initializers.items()]
    replace_items(model.graph.initializer, tensors)
