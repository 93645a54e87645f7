"""Incremental assignment of articles to duplicate groups, with blocking to limit comparisons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from abovefold.data.catalog import Catalog
from abovefold.deduplication.matching import is_duplicate, is_minor_edit
from abovefold.deduplication.signature import ArticleSignature

MAX_MATCHES_PER_KEY = 12  # a template such as "Today's weather in" would match thousands


class BlockingIndex:
    """Articles with known groups, by blocking key in order of insertion."""

    def __init__(self) -> None:
        self._entries: dict[int, list[tuple[ArticleSignature, int]]] = defaultdict(list)

    def add_article(
        self, signature: ArticleSignature, group_id: int, blocking_keys: Iterable[int]
    ) -> None:
        for key in blocking_keys:
            self._entries[key].append((signature, group_id))

    def find_group(self, signature: ArticleSignature) -> int | None:
        """Return the group of the first candidate match that is a duplicate of ``signature``."""
        candidates = {
            candidate.article.id: (candidate, group_id)
            for key in signature.blocking_keys
            for candidate, group_id in self._entries[key][-MAX_MATCHES_PER_KEY:]
        }
        for candidate, group_id in candidates.values():
            if is_duplicate(signature, candidate):
                return group_id
        return None


def assign_duplicate_groups(
    signatures: Sequence[ArticleSignature],
    catalog: Catalog,
    stored_matches: Iterable[tuple[int, str]],
    unused_group_ids: Iterator[int],
) -> list[int]:
    """Return a group id for each of ``signatures``.

    Args:
        signatures: New or updated articles, with distinct ids.
        catalog: The stored articles.
        stored_matches: Pairs of a blocking key and a stored article's id, oldest article first.
        unused_group_ids: Ids for new groups.
    """
    index = _index_stored_articles(catalog, stored_matches, signatures)
    group_ids = []
    for signature in signatures:
        group_id = None
        row = catalog.find_row(signature.article.id)
        if row is not None:
            stored_signature = _compute_stored_signature(catalog, row)
            signature = replace(signature, added=stored_signature.added)
            has_duplicates = len(catalog.duplicate_groups.get_members(row)) > 1
            if has_duplicates and is_minor_edit(stored_signature, signature):
                group_id = int(catalog.group_ids[row])
        if group_id is None:
            group_id = index.find_group(signature)
        if group_id is None:
            group_id = next(unused_group_ids)
        index.add_article(signature, group_id, signature.blocking_keys)
        group_ids.append(group_id)
    return group_ids


def _index_stored_articles(
    catalog: Catalog,
    stored_matches: Iterable[tuple[int, str]],
    replacements: Sequence[ArticleSignature],
) -> BlockingIndex:
    replaced_ids = {signature.article.id for signature in replacements}
    keys_by_id: dict[str, list[int]] = defaultdict(list)
    for key, article_id in stored_matches:
        if article_id not in replaced_ids:
            keys_by_id[article_id].append(key)
    index = BlockingIndex()
    for article_id, keys in keys_by_id.items():
        row = catalog.get_row(article_id)
        index.add_article(
            _compute_stored_signature(catalog, row), int(catalog.group_ids[row]), keys
        )
    return index


def _compute_stored_signature(catalog: Catalog, row: int) -> ArticleSignature:
    return ArticleSignature.from_article(catalog.get_article(row), int(catalog.added[row]))
