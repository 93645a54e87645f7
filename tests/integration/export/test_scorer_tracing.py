"""The graphs that the torch-free starter ships are those that the hybrid model traces to."""

import numpy as np
import onnx
import pytest

from abovefold.model.signatures import GRAPHS
from abovefold_export.starter.builder import GRAPHS_DIRECTORY
from abovefold_export.torch_export.scorer_tracing import write_starter_graphs


@pytest.fixture(scope="module")
def traced_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("graphs")
    write_starter_graphs(directory)
    return directory


def read_structure_and_constants(path):
    """Return the graph with its tensors' data removed, and those tensors."""
    graph = onnx.load(path).graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(value.t for value in attributes if value.HasField("t"))]
    constants = [onnx.numpy_helper.to_array(tensor) for tensor in tensors]
    for tensor in tensors:
        tensor.ClearField("raw_data")
    return graph, constants


@pytest.mark.parametrize("signature", GRAPHS, ids=lambda signature: signature.filename)
def test_shipped_graph_equals_a_fresh_trace(traced_directory, signature):
    graph, constants = read_structure_and_constants(GRAPHS_DIRECTORY / signature.filename)
    expected_graph, expected_constants = read_structure_and_constants(
        traced_directory / signature.filename
    )
    assert graph == expected_graph
    # The last bit of a traced logarithm depends on the CPU.
    for actual, expected in zip(constants, expected_constants, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-6)
    assert {value.name for value in graph.input} <= set(signature.inputs)
    assert tuple(value.name for value in graph.output) == signature.outputs
