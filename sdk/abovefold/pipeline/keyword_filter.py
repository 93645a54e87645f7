"""Muted keywords. An article is tokenized lazily, when retrieval is about to select it."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from abovefold.data.catalog import Catalog
from abovefold.utils.arrays import IndexArray, Mask
from abovefold.utils.text import tokenize_casefolded

_MAX_CACHED_FILTERS = 16  # each takes two bytes per article


class KeywordFilter:
    """Matches a set of normalized phrases against one revision of a catalog.

    Attributes:
        known_matches: The rows that have been found to match so far.
    """

    def __init__(self, catalog: Catalog, phrases: frozenset[str]) -> None:
        self._catalog = catalog
        self._phrases = phrases
        self._lengths_by_first_token: dict[str, set[int]] = defaultdict(set)
        for tokens in map(str.split, phrases):
            self._lengths_by_first_token[tokens[0]].add(len(tokens))
        self._is_checked = np.zeros(len(catalog), bool)
        self.known_matches: Mask = np.zeros(len(catalog), bool)

    def match_rows(self, rows: IndexArray) -> Mask:
        """Return which of ``rows`` are muted. A phrase in any duplicate mutes the whole group."""
        columns = self._catalog.texts["title"], self._catalog.texts["abstract"]
        for row in rows[~self._is_checked[rows]].tolist():
            members = self._catalog.duplicate_groups.get_members(row)
            if any(self._match_text(column[member]) for member in members for column in columns):
                self.known_matches[members] = True
        self._is_checked[rows] = True
        return self.known_matches[rows]

    def _match_text(self, text: str) -> bool:
        tokens = tokenize_casefolded(text)
        if self._lengths_by_first_token.keys().isdisjoint(tokens):
            return False
        return any(
            " ".join(tokens[start : start + length]) in self._phrases
            for start, token in enumerate(tokens)
            for length in self._lengths_by_first_token.get(token, ())
        )


class KeywordFilterCache:
    """The most recently used filters for the current revision of the catalog."""

    _get_cached_filter: Callable[[frozenset[str]], KeywordFilter]

    def __init__(self) -> None:
        self._revision: int | None = None

    def get_filter(self, catalog: Catalog, phrases: frozenset[str]) -> KeywordFilter:
        if self._revision != catalog.revision:
            create_filter = partial(KeywordFilter, catalog)
            self._get_cached_filter = lru_cache(_MAX_CACHED_FILTERS)(create_filter)
            self._revision = catalog.revision
        return self._get_cached_filter(phrases)
