"""The ONNX nodes that replace a MatMul or a Gather whose weights were quantized."""

from onnx import NodeProto, TensorProto
from onnx.helper import make_node

CONTRIB_DOMAIN = "com.microsoft"  # of onnxruntime's DynamicQuantizeMatMul


class TensorNames:
    """The names of the tensors that replace ``node``, prefixed with the name of its output."""

    def __init__(self, node: NodeProto) -> None:
        prefix = node.output[0]
        # Initializers.
        self.quantized_weights = f"{prefix}.quantized_weights"
        self.weight_scales = f"{prefix}.weight_scales"
        self.smoothing_scales = f"{prefix}.smoothing_scales"
        # Intermediate results.
        self.smoothed_input = f"{prefix}.smoothed_input"
        self.dequantized_weights = f"{prefix}.dequantized_weights"
        self.quantized_rows = f"{prefix}.quantized_rows"
        self.row_scales = f"{prefix}.row_scales"


def make_int8_matmul_nodes(matmul: NodeProto) -> list[NodeProto]:
    """Replace a MatMul by one that quantizes its smoothed input at run time."""
    names = TensorNames(matmul)
    inputs = [names.smoothed_input, names.quantized_weights, names.weight_scales]
    return [
        _make_smoothing_node(matmul),
        make_node("DynamicQuantizeMatMul", inputs, matmul.output, domain=CONTRIB_DOMAIN),
    ]


def make_float_matmul_nodes(matmul: NodeProto) -> list[NodeProto]:
    """Replace a MatMul by one in float32. onnxruntime dequantizes its weights once, on load."""
    names = TensorNames(matmul)
    return [
        _make_smoothing_node(matmul),
        *_make_dequantize_nodes(
            names.quantized_weights, names.weight_scales, names.dequantized_weights
        ),
        make_node("MatMul", [names.smoothed_input, names.dequantized_weights], matmul.output),
    ]


def make_lookup_nodes(gather: NodeProto) -> list[NodeProto]:
    """Replace a Gather from an embedding table by one that dequantizes only the selected rows."""
    names = TensorNames(gather)
    indices = gather.input[1]
    return [
        make_node("Gather", [names.quantized_weights, indices], [names.quantized_rows]),
        make_node("Gather", [names.weight_scales, indices], [names.row_scales]),
        *_make_dequantize_nodes(names.quantized_rows, names.row_scales, gather.output[0]),
    ]


def _make_smoothing_node(matmul: NodeProto) -> NodeProto:
    names = TensorNames(matmul)
    return make_node("Mul", [matmul.input[0], names.smoothing_scales], [names.smoothed_input])


def _make_dequantize_nodes(quantized: str, scales: str, output: str) -> list[NodeProto]:
    unscaled = f"{quantized}.float"
    return [
        make_node("Cast", [quantized], [unscaled], to=TensorProto.FLOAT),
        make_node("Mul", [unscaled, scales], [output]),
    ]
