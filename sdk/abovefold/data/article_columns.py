"""A batch of articles in columnar form, which loads much faster than one object per article."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abovefold.types import Article
from abovefold.utils.arrays import Int64Array, Mask
from abovefold.utils.timestamps import MISSING_TIMESTAMP, to_timestamp

TEXT_FIELDS = ("id", "title", "abstract", "category", "source", "url")


class ArticleColumns(NamedTuple):
    """One array per attribute, all of the same length.

    Attributes:
        texts: An object array for each of ``TEXT_FIELDS``.
        published: The publication timestamp, or ``MISSING_TIMESTAMP``.
        added: The timestamp at which the article was first added.
        keys: The store's integer key. Keys increase in order of insertion and are never reused.
        group_ids: The id that the article shares with its duplicates.
        is_active: False for a soft-deleted article, which is kept for users' histories.
    """

    texts: dict[str, NDArray[np.object_]]
    published: Int64Array
    added: Int64Array
    keys: Int64Array
    group_ids: Int64Array
    is_active: Mask

    @classmethod
    def from_articles(
        cls,
        articles: Sequence[Article],
        *,
        keys: ArrayLike,
        group_ids: ArrayLike,
        added: ArrayLike,
        is_active: bool = True,
    ) -> Self:
        """``added`` is one timestamp for all ``articles``, or one for each."""
        texts = {
            name: np.array([getattr(article, name) for article in articles], object)
            for name in TEXT_FIELDS
        }
        published = [
            to_timestamp(article.published) if article.published else MISSING_TIMESTAMP
            for article in articles
        ]
        return cls(
            texts=texts,
            published=np.array(published, np.int64),
            added=np.full(len(articles), added, np.int64),
            keys=np.array(keys, np.int64),
            group_ids=np.array(group_ids, np.int64),
            is_active=np.full(len(articles), is_active),
        )
