"""Adding, removing and pruning articles."""

from collections.abc import Collection, Sequence
from datetime import timedelta

import numpy as np

from abovefold.data.catalog import Catalog
from abovefold.deduplication.signature import compute_signatures
from abovefold.features.article import get_effective_dates
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.services.repository import Repository
from abovefold.types import AddResult, Article, ProgressCallback
from abovefold.utils.arrays import FloatArray
from abovefold.utils.timestamps import QueryTime, get_current_timestamp


def add_articles(
    repository: Repository,
    embedder: ArticleEmbedder,
    articles: Sequence[Article],
    progress: ProgressCallback | None,
) -> AddResult:
    """Diff, embed and upsert. Of several articles with one id, the last is used."""
    distinct_articles = {article.id: article for article in articles}.values()
    with repository.read_snapshot() as snapshot:
        changed, same_text = _diff_articles(snapshot.catalog, distinct_articles)
    skipped_count = len(articles) - len(changed)
    if not changed:
        return AddResult(added=0, updated=0, skipped=skipped_count)

    cached_embeddings = repository.read_reusable_embeddings(same_text) if same_text else {}
    embeddings = embedder.embed_articles(changed, cached_embeddings, progress)
    signatures = compute_signatures(changed, added=get_current_timestamp())
    # Counted under the lock, since another writer may have added some of them meanwhile.
    updated_count = repository.upsert_articles(signatures, embeddings)
    return AddResult(len(changed) - updated_count, updated_count, skipped_count)


def add_embedded_articles(
    repository: Repository,
    embedder: ArticleEmbedder,
    articles: Sequence[Article],
    embeddings: FloatArray,
) -> None:
    """Upsert articles with distinct ids, given their text ``embeddings``."""
    projected = embedder.project_articles(articles, embeddings.astype(np.float16))
    signatures = compute_signatures(articles, added=get_current_timestamp())
    repository.upsert_articles(signatures, projected)


def remove_articles(repository: Repository, article_ids: Sequence[str]) -> int:
    with repository.lock_for_writing() as snapshot:
        return repository.soft_delete_articles(snapshot.catalog.find_rows(set(article_ids)))


def prune_articles(repository: Repository, older_than: timedelta, time: QueryTime) -> int:
    with repository.lock_for_writing() as snapshot:
        dates = get_effective_dates(snapshot.catalog.published, snapshot.catalog.added, time.now)
        expired_rows = np.flatnonzero(dates < time.subtract_age(older_than))
        return repository.soft_delete_articles(expired_rows)


def _diff_articles(
    catalog: Catalog, articles: Collection[Article]
) -> tuple[list[Article], list[Article]]:
    """Return the articles that need writing, and the subset whose stored text is unchanged."""
    changed = []
    same_text = []
    for article in articles:
        row = catalog.find_row(article.id)
        if row is None:
            changed.append(article)
            continue
        stored = catalog.get_article(row)
        if article != stored or not catalog.is_active[row]:
            changed.append(article)
            if article.text == stored.text:
                same_text.append(article)
    return changed, same_text
