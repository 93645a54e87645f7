"""Stores contain these byte layouts, so the expected values never change."""

import struct

import numpy as np

from abovefold.data.quantization import ArticleVectors
from abovefold.storage.blobs import (
    decode_embeddings,
    decode_vectors,
    encode_embeddings,
    encode_vectors,
)
from support.structures import make_floats

VECTOR_BLOBS = [
    struct.pack("<3B3f", 1, 128, 255, 0.5, 2, 3),
    struct.pack("<3B3f", 7, 8, 9, 4, 5, 6),
]


def test_embeddings_are_little_endian_float16():
    embeddings = np.array([[1, -2], [0.5, 0]], np.float16)
    blobs = encode_embeddings(embeddings)
    assert blobs == [struct.pack("<2e", 1, -2), struct.pack("<2e", 0.5, 0)]
    assert decode_embeddings(b"".join(blobs), 2).tolist() == embeddings.tolist()


def test_vector_layout_is_values_then_scale_then_item_features():
    vectors = ArticleVectors(
        quantized=np.array([[1, 128, 255], [7, 8, 9]], np.uint8),
        scales=make_floats([0.5, 4]),
        item_features=make_floats([[2, 3], [5, 6]]),
    )
    assert encode_vectors(vectors) == VECTOR_BLOBS
    decoded = decode_vectors(VECTOR_BLOBS, vector_dim=3, item_feature_count=2)
    assert decoded.quantized.tolist() == vectors.quantized.tolist()
    assert decoded.scales.tolist() == vectors.scales.tolist()
    assert decoded.item_features.tolist() == vectors.item_features.tolist()


def test_no_blobs_decode_to_empty_arrays():
    assert decode_vectors([], vector_dim=3, item_feature_count=2).quantized.shape == (0, 3)
