import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from abovefold import ModelError
from abovefold_export.onnx_graph import load_model, replace_items, write_external_data

INITIALIZERS = {
    "unaligned": np.ones(1025, np.int8),
    "small": np.ones(3, np.float32),
    "large": np.arange(300, dtype=np.float32),
}


@pytest.fixture
def model():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13]>
        graph (float[n] x) => (float[n] y) { negated = Neg(x) y = Relu(negated) }
    """)
    for name, array in INITIALIZERS.items():
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def test_replace_items_accepts_items_of_the_same_field(model):
    first, second = model.graph.node
    replace_items(model.graph.node, [second, first])
    assert [node.op_type for node in model.graph.node] == ["Relu", "Neg"]


def test_external_data_is_aligned_and_round_trips(model, tmp_path):
    write_external_data(model, tmp_path / "weights")
    offsets = {
        tensor.name: entry.value
        for tensor in model.graph.initializer
        for entry in tensor.external_data
        if entry.key == "offset"
    }
    assert offsets == {"unaligned": "0", "large": "1088"}
    assert [tensor.name for tensor in model.graph.initializer if tensor.raw_data] == ["small"]

    onnx.save_model(model, tmp_path / "model.onnx")
    for tensor in onnx.load_model(tmp_path / "model.onnx").graph.initializer:
        np.testing.assert_array_equal(numpy_helper.to_array(tensor), INITIALIZERS[tensor.name])


def test_load_model_rejects_external_data(model, tmp_path):
    write_external_data(model, tmp_path / "weights")
    onnx.save_model(model, tmp_path / "model.onnx")
    with pytest.raises(ModelError, match="weights are not inside"):
        load_model(tmp_path / "model.onnx")


def test_load_model_rejects_truncated_file(model, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString()[:-100])
    with pytest.raises(ModelError, match="truncated"):
        load_model(path)
