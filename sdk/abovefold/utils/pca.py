"""Principal component analysis, which initializes the projection of text embeddings."""

import numpy as np

from abovefold.utils.arrays import FloatArray, HalfArray, split_into_batches

_BATCH_SIZE = 4096  # rows that are converted to float64 at a time
_MIN_RELATIVE_VARIANCE = 1e-10  # of the first axis; anything smaller is rounding error


def compute_principal_axes(
    embeddings: FloatArray | HalfArray, count: int
) -> tuple[FloatArray, FloatArray]:
    """Return the mean of ``embeddings`` and their first ``count`` principal axes.

    Args:
        embeddings: Shape (rows, embedding_dim), with at least one row.
        count: The number of axes to return.

    Returns:
        The float32 mean of shape (embedding_dim,), and float32 axes of shape
        (count, embedding_dim) in order of decreasing variance. The axes are orthonormal, except
        that those beyond the rank of the centered embeddings are zero.
    """
    row_count, embedding_dim = embeddings.shape
    mean = embeddings.mean(axis=0, dtype=np.float64)
    scatter_matrix = np.zeros((embedding_dim, embedding_dim))
    for batch in split_into_batches(row_count, _BATCH_SIZE):
        centered = embeddings[batch] - mean
        scatter_matrix += centered.T @ centered

    eigenvalues, eigenvectors = np.linalg.eigh(scatter_matrix)  # in ascending order
    rank = int(np.count_nonzero(eigenvalues > _MIN_RELATIVE_VARIANCE * eigenvalues[-1]))
    axis_count = min(count, rank)
    axes = np.zeros((count, embedding_dim), np.float32)
    axes[:axis_count] = eigenvectors.T[::-1][:axis_count]

    # An eigenvector's sign depends on the LAPACK build, so make each largest component positive.
    largest_components = axes[np.arange(count), np.abs(axes).argmax(axis=1)]
    axes[largest_components < 0] *= -1
    return mean.astype(np.float32), axes
