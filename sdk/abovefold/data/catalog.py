"""The columnar in-memory catalog of articles."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abovefold.data.article_columns import TEXT_FIELDS, ArticleColumns
from abovefold.data.duplicate_groups import NO_GROUP, DuplicateGroups
from abovefold.data.quantization import ArticleVectors, dequantize_rows
from abovefold.errors import UnknownArticleError
from abovefold.types import Article
from abovefold.utils.arrays import FloatArray, IndexArray, Mask, grow_array
from abovefold.utils.text import normalize_label
from abovefold.utils.timestamps import MISSING_TIMESTAMP, to_datetime

LabelField = Literal["source", "category"]
LABEL_FIELDS: tuple[LabelField, ...] = ("source", "category")
NO_LABEL = 0

_revisions = itertools.count()


class Catalog:
    """Articles by row, in order of key. An article keeps its row for the catalog's lifetime.

    The array attributes are those of ``ArticleColumns`` and ``ArticleVectors``. They have spare
    capacity beyond ``len(self)``, so that appending is cheap.

    Attributes:
        revision: A process-wide unique value that changes with the contents, for cache keys.
        deleted_count: The number of rows whose articles have been deleted.
    """

    def __init__(self, vector_dim: int, item_feature_count: int) -> None:
        self.revision = next(_revisions)
        self.deleted_count = 0
        self.quantized = np.empty((0, vector_dim), np.uint8)
        self.scales = np.empty(0, np.float32)
        self.item_features = np.empty((0, item_feature_count), np.float32)
        self.published = np.empty(0, np.int64)
        self.added = np.empty(0, np.int64)
        self.keys = np.empty(0, np.int64)
        self.group_ids = np.empty(0, np.int64)
        self.is_active: Mask = np.empty(0, bool)
        self.texts = {name: np.empty(0, object) for name in TEXT_FIELDS}
        self._row_by_id: dict[str, int] = {}
        self._code_by_label = {"": NO_LABEL}
        self._label_codes = {name: np.empty(0, np.int32) for name in LABEL_FIELDS}
        self._duplicate_groups: DuplicateGroups | None = None

    def __len__(self) -> int:
        return len(self._row_by_id) + self.deleted_count

    @property
    def duplicate_groups(self) -> DuplicateGroups:
        if self._duplicate_groups is None:
            self._duplicate_groups = DuplicateGroups(self.group_ids[: len(self)])
        return self._duplicate_groups

    def get_row(self, article_id: str) -> int:
        """Return the row of ``article_id``, or raise ``UnknownArticleError``."""
        try:
            return self._row_by_id[article_id]
        except KeyError:
            raise UnknownArticleError(f"no article {article_id!r} in the store") from None

    def find_row(self, article_id: str) -> int | None:
        return self._row_by_id.get(article_id)

    def find_rows(self, article_ids: Iterable[str]) -> IndexArray:
        """Return the rows of ``article_ids``, ignoring unknown ids."""
        row_by_id = self._row_by_id
        return np.array([row_by_id[id_] for id_ in article_ids if id_ in row_by_id], np.intp)

    def get_rows_by_key(self, keys: ArrayLike) -> IndexArray:
        return np.asarray(self.keys[: len(self)].searchsorted(np.asarray(keys)))

    def get_active_ids(self) -> list[str]:
        article_ids: list[str] = self.texts["id"][self.is_active].tolist()
        return article_ids

    def get_article(self, row: int) -> Article:
        # The constructor is bypassed for speed: the fields were validated on insertion.
        article = object.__new__(Article)
        for name, column in self.texts.items():
            object.__setattr__(article, name, column[row])
        timestamp = self.published.item(row)
        published = None if timestamp == MISSING_TIMESTAMP else to_datetime(timestamp)
        object.__setattr__(article, "published", published)
        return article

    def get_vectors(self, rows: IndexArray) -> FloatArray:
        """Return the dequantized vectors, of shape (len(rows), vector_dim)."""
        return dequantize_rows(self.quantized.take(rows, axis=0), self.scales[rows])

    def get_label_codes(self, field: LabelField) -> NDArray[np.int32]:
        """Return an integer for each row's normalized source or category, or ``NO_LABEL``."""
        return self._label_codes[field][: len(self)]

    def match_labels(self, field: LabelField, labels: Iterable[str]) -> Mask:
        """Return which rows have one of the normalized ``labels`` as their source or category."""
        codes = [self._code_by_label[label] for label in labels if label in self._code_by_label]
        is_requested = np.zeros(len(self._code_by_label), bool)
        is_requested[codes] = True
        return is_requested.take(self.get_label_codes(field))

    def upsert_articles(self, columns: ArticleColumns, vectors: ArticleVectors) -> IndexArray:
        """Append new articles and overwrite those with known keys. Return their rows."""
        self._invalidate_derived_data()
        old_length = len(self)
        new_indices = np.flatnonzero(columns.keys > self.keys[:old_length].max(initial=0))
        new_indices = new_indices[np.argsort(columns.keys[new_indices], kind="stable")]
        new_ids = columns.texts["id"][new_indices].tolist()
        self._row_by_id.update(zip(new_ids, itertools.count(old_length)))
        if len(self) > len(self.scales):
            self._grow_arrays(len(self) + old_length // 8)
        self.keys[old_length : len(self)] = columns.keys[new_indices]
        rows = self.get_rows_by_key(columns.keys)
        # Assigning to a slice is several times faster, which matters when a store is loaded.
        is_append = len(new_indices) == len(rows) and (rows[1:] > rows[:-1]).all()
        self._assign_rows(slice(old_length, len(self)) if is_append else rows, columns, vectors)
        return rows

    def delete_articles(self, article_ids: Sequence[str]) -> None:
        """Delete inactive articles. Their rows stay empty, since events refer to rows."""
        self._invalidate_derived_data()
        rows = [self._row_by_id.pop(article_id) for article_id in article_ids]
        self.deleted_count += len(rows)
        self.group_ids[rows] = NO_GROUP
        for column in self.texts.values():
            column[rows] = None

    def is_deleted(self, rows: IndexArray) -> Mask:
        mask: Mask = self.group_ids[rows] == NO_GROUP
        return mask

    def _assign_rows(
        self, rows: IndexArray | slice, columns: ArticleColumns, vectors: ArticleVectors
    ) -> None:
        for name, column in columns.texts.items():
            self.texts[name][rows] = column
        for field, codes in self._label_codes.items():
            codes[rows] = self._encode_labels(columns.texts[field].tolist())
        self.quantized[rows] = vectors.quantized
        self.scales[rows] = vectors.scales
        self.item_features[rows] = vectors.item_features
        self.published[rows] = columns.published
        self.added[rows] = columns.added
        self.group_ids[rows] = columns.group_ids
        self.is_active[rows] = columns.is_active

    def _encode_labels(self, names: list[str | None]) -> list[int]:
        code_by_name = {}
        for name in dict.fromkeys(names):
            next_code = len(self._code_by_label)
            code_by_name[name] = self._code_by_label.setdefault(normalize_label(name), next_code)
        return list(map(code_by_name.__getitem__, names))

    def _invalidate_derived_data(self) -> None:
        self.revision = next(_revisions)
        self._duplicate_groups = None

    def _grow_arrays(self, capacity: int) -> None:
        for name, column in self.texts.items():
            self.texts[name] = grow_array(column, capacity)
        for field, codes in self._label_codes.items():
            self._label_codes[field] = grow_array(codes, capacity)
        self.quantized = grow_array(self.quantized, capacity)
        self.scales = grow_array(self.scales, capacity)
        self.item_features = grow_array(self.item_features, capacity)
        self.published = grow_array(self.published, capacity)
        self.added = grow_array(self.added, capacity)
        self.keys = grow_array(self.keys, capacity)
        self.group_ids = grow_array(self.group_ids, capacity)
        self.is_active = grow_array(self.is_active, capacity)
