"""A sparse float vector over catalog rows."""

from typing import NamedTuple

import numpy as np

from abovefold.utils.arrays import FloatArray, IndexArray, find_sorted_keys


class SparseVector(NamedTuple):
    """``values`` at the sorted, unique ``rows``, and zero elsewhere."""

    rows: IndexArray
    values: FloatArray

    def gather(self, rows: IndexArray) -> FloatArray:
        """Return the dense values at ``rows``."""
        if not len(self.rows):
            return np.zeros(len(rows), np.float32)
        indices, is_present = find_sorted_keys(self.rows, rows)
        values: FloatArray = self.values[indices] * is_present
        return values


ZERO_VECTOR = SparseVector(np.empty(0, np.intp), np.empty(0, np.float32))
