"""The byte layouts of stored embeddings and vectors. They are part of the store format."""

from collections.abc import Iterable

import numpy as np

from abovefold.data.quantization import ArticleVectors
from abovefold.utils.arrays import HalfArray

_EMBEDDING_DTYPE = np.dtype("<f2")


def encode_embeddings(embeddings: HalfArray) -> list[bytes]:
    """Return one blob per row."""
    return [row.tobytes() for row in embeddings.astype(_EMBEDDING_DTYPE, copy=False)]


def decode_embeddings(blob: bytes, row_count: int) -> HalfArray:
    """Decode ``row_count`` concatenated blobs."""
    return np.frombuffer(blob, _EMBEDDING_DTYPE).reshape(row_count, -1)


def encode_vectors(vectors: ArticleVectors) -> list[bytes]:
    """Return one blob per article."""
    dtype = _make_vector_dtype(vectors.quantized.shape[1], vectors.item_features.shape[1])
    records = np.empty(len(vectors.scales), dtype)
    records["quantized"] = vectors.quantized
    records["scale"] = vectors.scales
    records["item_features"] = vectors.item_features
    return [record.tobytes() for record in records]


def decode_vectors(
    blobs: Iterable[bytes], vector_dim: int, item_feature_count: int
) -> ArticleVectors:
    records = np.frombuffer(b"".join(blobs), _make_vector_dtype(vector_dim, item_feature_count))
    return ArticleVectors(records["quantized"], records["scale"], records["item_features"])


def _make_vector_dtype(vector_dim: int, item_feature_count: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("quantized", "u1", (vector_dim,)),
            ("scale", "<f4"),
            ("item_features", "<f4", (item_feature_count,)),
        ]
    )
