import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from abovefold.model.artifact import ENCODER_WEIGHTS_FILE, FLOAT_ENCODER_FILE, INT8_ENCODER_FILE
from abovefold.model.encoder import build_encoder_inputs
from abovefold.model.session import CPU_PROVIDER, OnnxSession
from abovefold_export.calibration import ActivationRecorder
from abovefold_export.quantization import (
    QuantizationConfig,
    QuantizedMatMul,
    quantize_matrix,
    write_quantized_encoder,
)

TABLE = np.random.default_rng(0).standard_normal((40, 32), np.float32)
WEIGHTS = np.random.default_rng(1).standard_normal((32, 48), np.float32)
CALIBRATION_TOKEN_IDS = [[0, 1, 2, 3], [4, 5, 6]]


@pytest.fixture
def model():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13]>
        encoder (int64[n, t] input_ids) => (float[n, t, d] output) {
            rows = Gather(table, input_ids)
            output = MatMul(rows, weights)
        }
    """)
    model.graph.initializer.append(numpy_helper.from_array(TABLE, "table"))
    model.graph.initializer.append(numpy_helper.from_array(WEIGHTS, "weights"))
    return model


def get_operators(path):
    return {node.op_type for node in onnx.load_model(path).graph.node}


def test_quantize_matrix_maps_largest_magnitude_to_max_level():
    matrix = np.array([[1, -4, 0], [-10, 2, 0]], np.float32)
    quantized, scales = quantize_matrix(matrix, max_level=10, axis=0)
    assert quantized.dtype == np.int8
    assert quantized.tolist() == [[1, -10, 0], [-10, 5, 0]]
    np.testing.assert_allclose(quantized * scales, matrix)


def test_matmul_weights_cannot_overflow_16_bit_sums():
    matmul = QuantizedMatMul.from_weights(WEIGHTS, np.ones(32, np.float32))
    assert 2 * 255 * int(np.abs(matmul.quantized).max()) < 2**15


def test_smoothing_reduces_error_from_an_outlier_channel():
    inputs = TABLE.copy()
    inputs[:, 0] *= 100
    weights = WEIGHTS.copy()
    weights[0] /= 100
    smoothed = QuantizedMatMul.from_weights(weights, np.abs(inputs).max(axis=0))
    unsmoothed = QuantizedMatMul.from_weights(weights, np.ones(32, np.float32))
    smoothed_error = smoothed.measure_activation_error(inputs)
    assert 0 < smoothed_error < unsmoothed.measure_activation_error(inputs) / 5


def test_zero_activations_have_finite_scales_and_no_error():
    matmul = QuantizedMatMul.from_weights(WEIGHTS, np.zeros(32, np.float32))
    assert np.isfinite(matmul.smoothing_scales).all()
    assert matmul.measure_activation_error(np.zeros((2, 32), np.float32)) == 0


def test_recorder_measures_channel_maxima_and_restores_the_model(model, tmp_path):
    original = model.SerializeToString()
    recorder = ActivationRecorder(model, ["rows"], CALIBRATION_TOKEN_IDS, tmp_path)
    maxima = recorder.compute_channel_maxima()
    np.testing.assert_array_equal(maxima["rows"], np.abs(TABLE[:7]).max(axis=0))
    assert model.SerializeToString() == original
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("filename", [INT8_ENCODER_FILE, FLOAT_ENCODER_FILE])
def test_quantized_graph_approximates_the_original(model, tmp_path, filename):
    config = QuantizationConfig(min_table_size=TABLE.size)
    write_quantized_encoder(model, CALIBRATION_TOKEN_IDS, tmp_path, config)

    token_ids = [7, 20, 39]
    [actual] = OnnxSession(tmp_path / filename, CPU_PROVIDER).run(build_encoder_inputs([token_ids]))
    expected = TABLE[token_ids] @ WEIGHTS
    assert np.linalg.norm(actual[0] - expected) < 0.03 * np.linalg.norm(expected)
    assert (tmp_path / ENCODER_WEIGHTS_FILE).stat().st_size == TABLE.size + WEIGHTS.size
    is_int8 = "DynamicQuantizeMatMul" in get_operators(tmp_path / filename)
    assert is_int8 == (filename == INT8_ENCODER_FILE)


def test_matmul_above_error_threshold_falls_back_to_float(model, tmp_path):
    config = QuantizationConfig(max_activation_error=0)
    write_quantized_encoder(model, CALIBRATION_TOKEN_IDS, tmp_path, config)
    assert "DynamicQuantizeMatMul" not in get_operators(tmp_path / INT8_ENCODER_FILE)


def test_small_table_stays_float(model, tmp_path):
    write_quantized_encoder(model, CALIBRATION_TOKEN_IDS, tmp_path)
    initializers = onnx.load_model(tmp_path / INT8_ENCODER_FILE).graph.initializer
    data_types = {tensor.name: tensor.data_type for tensor in initializers}
    assert data_types["table"] == TensorProto.FLOAT
    assert "weights" not in data_types
