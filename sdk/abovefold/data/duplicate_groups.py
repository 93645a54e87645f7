"""An index from catalog rows to their duplicate groups."""

import numpy as np

from abovefold.utils.arrays import IndexArray, Int64Array

NO_GROUP = 0  # the group id of a deleted article
_NO_DUPLICATES = -1


class DuplicateGroups:
    """The groups with two or more members, in compressed sparse row layout."""

    def __init__(self, group_ids: Int64Array) -> None:
        """``group_ids`` has the group id of each row."""
        order = np.argsort(group_ids, kind="stable")  # fast, since they are nearly sorted
        equals_next = np.flatnonzero(np.diff(group_ids[order]) == 0)
        rows = order[np.union1d(equals_next, equals_next + 1)]
        self._members = rows[group_ids[rows] != NO_GROUP]
        _, self._offsets, self._sizes = np.unique(
            group_ids[self._members], return_index=True, return_counts=True
        )
        self._group_index = np.full(len(group_ids), _NO_DUPLICATES, np.int32)
        self._group_index[self._members] = np.arange(len(self._offsets)).repeat(self._sizes)

    def get_members(self, row: int) -> list[int]:
        """Return the rows in the group of ``row``, including it, in ascending order."""
        group = self._group_index[row]
        if group == _NO_DUPLICATES:
            return [row]
        start = self._offsets[group]
        members: list[int] = self._members[start : start + self._sizes[group]].tolist()
        return members

    def expand_to_duplicates(self, rows: IndexArray) -> IndexArray:
        """Replace each of ``rows`` with all the members of its group."""
        groups = self._group_index[rows]
        has_duplicates = groups != _NO_DUPLICATES
        groups = groups[has_duplicates]
        if not len(groups):
            return rows
        sizes = self._sizes[groups]
        output_offsets = sizes.cumsum() - sizes
        indices = np.arange(sizes.sum()) + (self._offsets[groups] - output_offsets).repeat(sizes)
        return np.concatenate([rows[~has_duplicates], self._members[indices]])

    def drop_duplicates(self, rows: IndexArray) -> IndexArray:
        """Keep only the first of ``rows`` from each group, in the same order."""
        groups = self._group_index[rows]
        grouped_indices = np.flatnonzero(groups != _NO_DUPLICATES)
        if len(grouped_indices) < 2:
            return rows
        _, first_indices = np.unique(groups[grouped_indices], return_index=True)
        keep = groups == _NO_DUPLICATES
        keep[grouped_indices[first_indices]] = True
        return rows[keep]
