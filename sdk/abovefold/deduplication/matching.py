"""Pairwise duplicate rules. They favour precision, since a false match hides an article.

Embeddings cannot decide this: two days' lottery results are closer than most true duplicates.
"""

import operator
import re
from enum import Enum, auto

from abovefold.deduplication.signature import (
    MAX_COMPARED_CHARACTERS,
    MIN_DISTINCTIVE_ABSTRACT_TOKENS,
    MIN_DISTINCTIVE_TITLE_TOKENS,
    ArticleSignature,
    extract_content_tokens,
)
from abovefold.utils.text import normalize_label, tokenize, tokenize_casefolded
from abovefold.utils.timestamps import DAY, HOUR, to_timestamp

# Adding one of these to a title changes its meaning.
_CONTRAST_WORDS = frozenset(
    tokenize_casefolded(
        "no not t never without nor fail fails failed denies deny denied false fake almost nearly "
        "ex former another second third again part women men"
    )
)
_SENTENCE_START = re.compile(r"(?:^|[.!?:]\s)\W*\w+")

_MIN_SHARED_TOKENS_PER_EXTRA_TOKEN = 5
_MIN_TEMPLATE_OVERLAP = 0.6
_MIN_ABSTRACT_OVERLAP = 0.8
_MIN_TITLE_OVERLAP = 0.5
_SAME_EDITION = HOUR // 2
_SAME_NEWS_CYCLE = 5 * HOUR
_SAME_DAY = 20 * HOUR
_SAME_WEEK = 6 * DAY


class _Sources(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNKNOWN = auto()


def is_duplicate(first: ArticleSignature, second: ArticleSignature) -> bool:
    return _match_by_url(first, second) or _match_by_text(first, second)


def is_minor_edit(before: ArticleSignature, after: ArticleSignature) -> bool:
    """Return whether an updated article should stay in its duplicate group."""
    title_overlap = _compute_overlap(before.title_tokens, after.title_tokens)
    abstract_overlap = _compute_overlap(before.abstract_tokens, after.abstract_tokens)
    return max(title_overlap, abstract_overlap) >= _MIN_TITLE_OVERLAP


def _match_by_url(first: ArticleSignature, second: ArticleSignature) -> bool:
    if not first.url or first.url != second.url:
        return False
    if first.article.url != second.article.url:
        return True
    if _compare_sources(first, second) is _Sources.DIFFERENT:
        return True
    # One feed repeats a URL for a corrected article, or for a landing page that all entries share.
    time_difference = _compute_time_difference(first, second)
    if time_difference < _SAME_EDITION and first.title_tokens == second.title_tokens:
        return True
    return (
        time_difference < _SAME_DAY
        and _have_similar_titles(first, second)
        and not _have_conflicting_abstracts(first, second)
    )


def _match_by_text(first: ArticleSignature, second: ArticleSignature) -> bool:
    token_count = min(len(first.abstract_tokens), len(second.abstract_tokens))
    prefix = slice(max(token_count - 1, 1))  # the shorter abstract's last token may be truncated
    same_abstract = token_count > 0 and (
        _compute_overlap(first.abstract_tokens[prefix], second.abstract_tokens[prefix])
        >= _MIN_ABSTRACT_OVERLAP
    )
    same_long_abstract = same_abstract and token_count >= MIN_DISTINCTIVE_ABSTRACT_TOKENS
    same_title = _have_equivalent_titles(first, second)
    if not (same_title or (same_long_abstract and _have_similar_titles(first, second))):
        return False

    time_difference = _compute_time_difference(first, second)
    sources = _compare_sources(first, second)
    if len(first.title_tokens) < MIN_DISTINCTIVE_TITLE_TOKENS and not same_abstract:
        # A short title matches only if two sources publish it at about the same time.
        is_simultaneous = time_difference < _SAME_NEWS_CYCLE
        return sources is _Sources.DIFFERENT and token_count == 0 and is_simultaneous
    if sources is _Sources.SAME:  # it may reuse a title and a short abstract for every edition
        max_time_difference = _SAME_DAY if same_long_abstract else _SAME_EDITION
    elif sources is _Sources.DIFFERENT and same_long_abstract:
        max_time_difference = _SAME_WEEK
    else:
        max_time_difference = _SAME_DAY
    return time_difference < max_time_difference and not _have_conflicting_abstracts(first, second)


def _have_equivalent_titles(first: ArticleSignature, second: ArticleSignature) -> bool:
    """Return whether one title is the other plus a few tokens that do not change its meaning."""
    if first.title_tokens == second.title_tokens:
        return bool(first.title_tokens)
    shorter, longer = sorted((first, second), key=lambda signature: len(signature.title_tokens))
    extra_count = len(longer.title_tokens) - len(shorter.title_tokens)
    if not 0 < extra_count <= len(shorter.title_tokens) / _MIN_SHARED_TOKENS_PER_EXTRA_TOKEN:
        return False
    remaining_tokens = iter(longer.title_tokens)
    is_subsequence = all(token in remaining_tokens for token in shorter.title_tokens)
    if not is_subsequence:
        return False
    extra_tokens = set(longer.title_tokens) - set(shorter.title_tokens)
    return extra_tokens.isdisjoint(_CONTRAST_WORDS | _extract_entity_tokens(longer.article.title))


def _have_similar_titles(first: ArticleSignature, second: ArticleSignature) -> bool:
    if _compute_overlap(first.title_tokens, second.title_tokens) < _MIN_TITLE_OVERLAP:
        return False
    return not (
        _has_unmatched_entity(first.article.title, second)
        and _has_unmatched_entity(second.article.title, first)
    )


def _have_conflicting_abstracts(first: ArticleSignature, second: ArticleSignature) -> bool:
    """Return whether each abstract has a name or a number that the other article lacks."""
    first_text = first.article.abstract[:MAX_COMPARED_CHARACTERS]
    second_text = second.article.abstract[:MAX_COMPARED_CHARACTERS]
    if _compute_overlap(first.abstract_tokens, second.abstract_tokens) >= _MIN_TEMPLATE_OVERLAP:
        first_numbers = filter(str.isdigit, first.abstract_tokens)
        second_numbers = filter(str.isdigit, second.abstract_tokens)
        if any(map(operator.ne, first_numbers, second_numbers, strict=False)):
            return True
    else:
        # Outside a template, a capital at the start of a sentence does not indicate a name.
        first_text = _lowercase_sentence_starts(first_text)
        second_text = _lowercase_sentence_starts(second_text)
    return _has_unmatched_entity(first_text, second) and _has_unmatched_entity(second_text, first)


def _lowercase_sentence_starts(text: str) -> str:
    return _SENTENCE_START.sub(lambda match: match[0].lower(), text)


def _has_unmatched_entity(text: str, other: ArticleSignature) -> bool:
    return bool(_extract_entity_tokens(text).difference(other.title_tokens, other.abstract_tokens))


def _extract_entity_tokens(text: str) -> set[str]:
    """Return the tokens that may be names or numbers: those that are not lowercase."""
    tokens = (token for token in tokenize(text[:MAX_COMPARED_CHARACTERS]) if not token.islower())
    return set(extract_content_tokens(" ".join(tokens)))


def _compute_overlap(first: list[str], second: list[str]) -> float:
    """Return the number of shared distinct tokens, as a fraction of the larger set."""
    first_set = set(first)
    second_set = set(second)
    return len(first_set & second_set) / max(len(first_set), len(second_set), 1)


def _compare_sources(first: ArticleSignature, second: ArticleSignature) -> _Sources:
    first_source = normalize_label(first.article.source)
    second_source = normalize_label(second.article.source)
    if not first_source or not second_source:
        return _Sources.UNKNOWN
    return _Sources.SAME if first_source == second_source else _Sources.DIFFERENT


def _compute_time_difference(first: ArticleSignature, second: ArticleSignature) -> int:
    if first.article.published and second.article.published:
        return abs(to_timestamp(first.article.published) - to_timestamp(second.article.published))
    return abs(first.added - second.added)
