"""A map from user or article ids to rows of an embedding table. It is empty for ``hybrid``."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from abovefold.utils.arrays import Int64Array, find_sorted_keys

UNKNOWN_ID_INDEX = 0
HASH_DTYPE = np.dtype("<i8")


@dataclass(frozen=True)
class IdVocabulary:
    """``hashes`` is the sorted result of ``hash_ids``. A model file is that array's raw bytes."""

    hashes: Int64Array

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls(np.fromfile(path, HASH_DTYPE))

    def __len__(self) -> int:
        return len(self.hashes)

    def lookup_indices(self, ids: Sequence[str]) -> Int64Array:
        """Return each id's one-based index, or ``UNKNOWN_ID_INDEX``."""
        if not len(self):
            return np.full(len(ids), UNKNOWN_ID_INDEX, np.int64)
        indices, is_present = find_sorted_keys(self.hashes, hash_ids(ids))
        return np.where(is_present, indices + 1, UNKNOWN_ID_INDEX).astype(np.int64)


def hash_ids(ids: Iterable[str]) -> Int64Array:
    """Return a 64-bit hash of each id. Models store these, so the function never changes."""
    digests = (hashlib.blake2b(id_.encode(), digest_size=HASH_DTYPE.itemsize) for id_ in ids)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), HASH_DTYPE)
