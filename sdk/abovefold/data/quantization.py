"""Symmetric per-row quantization, and the 8-bit article vectors that use it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abovefold.utils.arrays import FloatArray, HalfArray

ZERO_POINT = 128
_MAX_LEVEL = 127
_MIN_RANGE = 1e-12  # avoids dividing an all-zero row by zero


class ArticleVectors(NamedTuple):
    """The article tower's output.

    Attributes:
        quantized: uint8 of shape (count, vector_dim).
        scales: The dequantization scale of each row.
        item_features: The model's other per-article outputs, which scoring takes as input.
    """

    quantized: NDArray[np.uint8]
    scales: FloatArray
    item_features: FloatArray


class ArticleEmbeddings(NamedTuple):
    """Text embeddings and vectors, with fingerprints of the encoder and model that made them."""

    embeddings: HalfArray
    vectors: ArticleVectors
    encoder_fingerprint: str
    model_fingerprint: str


def compute_scales(values: FloatArray, axis: int, max_level: int = _MAX_LEVEL) -> FloatArray:
    """Return the scales that map the largest magnitude along ``axis`` to ``max_level``."""
    scales: FloatArray = np.maximum(np.abs(values).max(axis=axis), _MIN_RANGE) / max_level
    return scales


def quantize_rows(vectors: FloatArray) -> tuple[NDArray[np.uint8], FloatArray]:
    """Return ``vectors`` as uint8 around ``ZERO_POINT``, and a scale for each row."""
    scales = compute_scales(vectors, axis=1)
    return np.rint(vectors / scales[:, None] + ZERO_POINT).astype(np.uint8), scales


def dequantize_rows(quantized: NDArray[np.uint8], scales: FloatArray) -> FloatArray:
    """Invert ``quantize_rows``."""
    vectors: FloatArray = np.subtract(quantized, ZERO_POINT, dtype=np.float32)
    vectors *= scales[:, None]
    return vectors
