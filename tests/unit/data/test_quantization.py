import numpy as np

from abovefold.data.embedding_index import EmbeddingIndex
from abovefold.data.quantization import dequantize_rows, quantize_rows
from support.structures import make_floats, make_rows, make_unit_vectors


def test_each_row_has_its_own_scale():
    quantized, scales = quantize_rows(make_floats([[127, -63.6], [-254, 2]]))
    assert quantized.tolist() == [[255, 64], [1, 129]]
    assert scales.tolist() == [1, 2]
    assert dequantize_rows(quantized, scales).tolist() == [[127, -64], [-254, 2]]


def test_zero_row_round_trips():
    quantized, scales = quantize_rows(make_floats([[0, 0]]))
    assert dequantize_rows(quantized, scales).tolist() == [[0, 0]]


def test_error_is_at_most_half_a_step():
    vectors = make_unit_vectors(200, 96)
    quantized, scales = quantize_rows(vectors)
    errors = np.abs(dequantize_rows(quantized, scales) - vectors)
    assert (errors <= 0.5001 * scales[:, None]).all()


def test_embedding_index_grows_and_keeps_earlier_rows():
    index = EmbeddingIndex(row_count=1, embedding_dim=2)
    index.set_embeddings(make_rows(0), np.array([[127, 1]], np.float16))
    index.set_embeddings(make_rows(20), np.array([[2, -127]], np.float16))
    assert index.get_embeddings(make_rows(20, 0)).tolist() == [[2, -127], [127, 1]]
