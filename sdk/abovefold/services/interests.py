"""Setting a user's declared interests."""

from collections.abc import Iterable

from abovefold.errors import InputError
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.services.repository import Repository
from abovefold.utils.text import normalize_label

MAX_INTERESTS = 100


def set_interests(
    repository: Repository, embedder: ArticleEmbedder, user_id: str, texts: Iterable[str]
) -> None:
    distinct_texts = deduplicate_interests(texts)
    repository.replace_interests(user_id, distinct_texts, embedder.embed_interests(distinct_texts))


def deduplicate_interests(texts: Iterable[str]) -> list[str]:
    """Keep the first spelling of each interest. Raise ``InputError`` above ``MAX_INTERESTS``."""
    text_by_label: dict[str, str] = {}
    for text in texts:
        text_by_label.setdefault(normalize_label(text), text.strip())
    if len(text_by_label) > MAX_INTERESTS:
        raise InputError(
            f"interests has {len(text_by_label):,} distinct values; the limit is {MAX_INTERESTS}"
        )
    return list(text_by_label.values())
