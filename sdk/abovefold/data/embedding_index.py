"""Quantized text embeddings by catalog row, loaded only for search.

The model's short vectors keep what predicts clicks, and lose the names that users search for.
"""

import numpy as np
from numpy.typing import NDArray

from abovefold.data.quantization import dequantize_rows, quantize_rows
from abovefold.utils.arrays import FloatArray, HalfArray, IndexArray, grow_array


class EmbeddingIndex:
    """The arrays may have spare capacity beyond the catalog's length."""

    def __init__(self, row_count: int, embedding_dim: int) -> None:
        self.quantized: NDArray[np.uint8] = np.zeros((row_count, embedding_dim), np.uint8)
        self.scales: FloatArray = np.zeros(row_count, np.float32)

    def set_embeddings(self, rows: IndexArray, embeddings: HalfArray) -> None:
        row_count = int(rows.max(initial=0)) + 1
        if row_count > len(self.scales):
            capacity = row_count + row_count // 8
            self.quantized = grow_array(self.quantized, capacity)
            self.scales = grow_array(self.scales, capacity)
        self.quantized[rows], self.scales[rows] = quantize_rows(embeddings.astype(np.float32))

    def get_embeddings(self, rows: IndexArray) -> FloatArray:
        return dequantize_rows(self.quantized.take(rows, axis=0), self.scales[rows])
