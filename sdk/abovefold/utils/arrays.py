"""Array type aliases and numpy helpers."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float32]
HalfArray = NDArray[np.float16]
IndexArray = NDArray[np.intp]
Int64Array = NDArray[np.int64]
Mask = NDArray[np.bool_]

_SAMPLE_STRIDE = 17  # prime, so that it does not align with a feed's length


def grow_array[Scalar: np.generic](array: NDArray[Scalar], capacity: int) -> NDArray[Scalar]:
    """Return a copy of ``array`` that is zero-padded to ``capacity`` rows."""
    grown = np.zeros((capacity, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def find_sorted_keys(sorted_keys: Int64Array, queries: Int64Array) -> tuple[IndexArray, Mask]:
    """Look ``queries`` up in the non-empty ``sorted_keys``.

    Returns:
        An in-bounds index for each query, and whether the key at that index equals the query.
    """
    indices = np.minimum(sorted_keys.searchsorted(queries), len(sorted_keys) - 1)
    return indices, sorted_keys[indices] == queries


def estimate_score_threshold(scores: FloatArray, count: int, mask: Mask | None = None) -> float:
    """Return a score that about ``2 * count`` of ``scores[mask]`` reach, from a strided sample."""
    sample = scores[::_SAMPLE_STRIDE]
    if mask is not None:
        sample = sample[mask[::_SAMPLE_STRIDE]]
    index = len(sample) - 2 * count // _SAMPLE_STRIDE - 2
    if index <= 0:
        return -np.inf
    return float(np.partition(sample, index)[index])


def argsort_descending(scores: FloatArray) -> IndexArray:
    """Return the indices of ``scores`` from highest to lowest. Ties go to the lower index."""
    return np.argsort(-scores, kind="stable")


def find_top_k_indices(scores: FloatArray, count: int) -> IndexArray:
    """Return ``argsort_descending(scores)[:count]`` without sorting all of ``scores``."""
    indices = np.flatnonzero(scores >= estimate_score_threshold(scores, count))
    if len(indices) < count:
        indices = np.arange(len(scores))
    top_scores = scores[indices]
    if len(indices) > 4 * count:
        is_high = top_scores >= np.partition(top_scores, -count)[-count]
        indices = indices[is_high]
        top_scores = top_scores[is_high]
    return indices[argsort_descending(top_scores)[:count]]


def split_into_batches(length: int, batch_size: int) -> list[slice]:
    """Return consecutive slices of ``batch_size`` that cover ``length`` rows."""
    return [slice(start, start + batch_size) for start in range(0, length, batch_size)]


def normalize_rows(vectors: FloatArray) -> FloatArray:
    """Return ``vectors``, of shape (count, dim), with each row scaled to unit length."""
    normalized: FloatArray = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return normalized
