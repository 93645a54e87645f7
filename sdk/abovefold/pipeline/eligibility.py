"""The articles that may be recommended to one user: filters and mutes combined."""

from collections.abc import Sequence
from typing import NamedTuple

from abovefold.data.catalog import LABEL_FIELDS, Catalog
from abovefold.data.duplicate_groups import DuplicateGroups
from abovefold.pipeline.filters import FilterMasks
from abovefold.pipeline.keyword_filter import KeywordFilter, KeywordFilterCache
from abovefold.types import Mute
from abovefold.utils.arrays import FloatArray, IndexArray, Mask, find_top_k_indices


class Eligibility(NamedTuple):
    """An immutable set of eligible catalog rows.

    Attributes:
        mask: The rows that may be selected, unless ``keyword_filter`` matches them.
        displayable: The rows that may be listed as duplicates of a selected article.
        keyword_filter: The user's muted keywords, which are too slow to check on every row.
        duplicate_groups: The catalog's duplicate groups.
    """

    mask: Mask
    displayable: Mask
    keyword_filter: KeywordFilter | None
    duplicate_groups: DuplicateGroups

    def exclude_rows(self, rows: IndexArray) -> Eligibility:
        """Return a copy without ``rows`` and their duplicates."""
        mask = self.mask.copy()
        mask[self.duplicate_groups.expand_to_duplicates(rows)] = False
        return Eligibility(mask, self.displayable, self.keyword_filter, self.duplicate_groups)

    def exclude_mask(self, excluded: Mask) -> Eligibility:
        """Return a copy without the rows where ``excluded`` is true."""
        mask = self.mask & ~excluded
        return Eligibility(mask, self.displayable, self.keyword_filter, self.duplicate_groups)

    def select_top_k(self, rows: IndexArray, scores: FloatArray, count: int) -> IndexArray:
        """Return the best ``count`` of the eligible ``rows``, one for each duplicate group."""
        fetch_count = count + count // 8  # some will be duplicates or muted
        while True:
            best_rows = rows[find_top_k_indices(scores, fetch_count)]
            best_rows = self.duplicate_groups.drop_duplicates(best_rows)
            if self.keyword_filter:
                best_rows = best_rows[~self.keyword_filter.match_rows(best_rows)]
            if len(best_rows) >= count or fetch_count >= len(rows):
                return best_rows[:count]
            fetch_count *= 2


def build_eligibility(
    catalog: Catalog,
    filter_masks: FilterMasks,
    mutes: Sequence[Mute],
    keyword_filters: KeywordFilterCache,
) -> Eligibility:
    """Apply one user's active ``mutes`` to ``filter_masks``."""
    displayable = filter_masks.visible
    for field in LABEL_FIELDS:
        if labels := [mute.key[1] for mute in mutes if mute.kind == field]:
            displayable = displayable & ~catalog.match_labels(field, labels)
    mask = filter_masks.matching & displayable

    keyword_filter = None
    if phrases := frozenset(mute.key[1] for mute in mutes if mute.kind == "word"):
        keyword_filter = keyword_filters.get_filter(catalog, phrases)
        mask &= ~keyword_filter.known_matches
    return Eligibility(mask, displayable, keyword_filter, catalog.duplicate_groups)
