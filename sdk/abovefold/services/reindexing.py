"""Recomputing a store's vectors and embeddings after a change of model."""

import logging

from abovefold.errors import StoreError
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.model.artifact import ModelArtifact
from abovefold.storage.store import Store, StoreMetadata
from abovefold.utils.arrays import HalfArray

BATCH_SIZE = 1024  # articles; an interruption loses at most one batch

logger = logging.getLogger(__name__)


def reindex_store(store: Store, embedder: ArticleEmbedder) -> None:
    """Assign ``store`` to the embedder's model. The lock is released while the encoder runs."""
    fingerprint = embedder.artifact.model_fingerprint
    with store.lock():
        metadata = store.read_metadata()
        store.mark_synchronized(metadata)
        if metadata.model_fingerprint != fingerprint:
            store.set_model(fingerprint, is_reindexed=False)
        elif metadata.is_reindexed:
            return
    while True:
        _reindex_articles(store, embedder)
        _reindex_interests(store, embedder)
        with store.lock():
            _resume_reindexing(store, embedder.artifact)
            # Another model may have claimed the store, and written to it, since the last lock.
            if not _has_stale_rows(store, embedder.artifact):
                store.set_model(fingerprint, is_reindexed=True)
                return


def check_store_model(store: Store, metadata: StoreMetadata, artifact: ModelArtifact) -> None:
    """Raise ``StoreError`` unless every vector in ``store`` is from the model ``artifact``."""
    if metadata.model_fingerprint != artifact.model_fingerprint or not metadata.is_reindexed:
        raise _make_model_changed_error(store)


def _reindex_articles(store: Store, embedder: ArticleEmbedder) -> None:
    artifact = embedder.artifact
    article_ids: list[str] = []
    embeddings = None
    while True:
        with store.lock():
            _resume_reindexing(store, artifact)
            if embeddings:
                store.articles.replace_embeddings(article_ids, embeddings)
            articles = store.articles.find_stale_articles(artifact.model_fingerprint, BATCH_SIZE)
            if not articles:
                return
            article_ids = [article.id for article in articles]
            cached = store.articles.read_embeddings(article_ids, artifact.encoder_fingerprint)
        if not embeddings:
            logger.warning("The model has changed: reindexing the stored articles")
        embeddings = embedder.embed_articles(articles, cached)


def _reindex_interests(store: Store, embedder: ArticleEmbedder) -> None:
    fingerprint = embedder.artifact.encoder_fingerprint
    embeddings_by_texts: dict[tuple[str, ...], HalfArray] = {}
    while True:
        with store.lock():
            _resume_reindexing(store, embedder.artifact)
            # Read again each time, since another process may have replaced some.
            stale_interests = store.interests.find_stale_interests(fingerprint)
            unembedded = set(map(tuple, stale_interests.values())) - embeddings_by_texts.keys()
            if not unembedded:
                for user_id, texts in stale_interests.items():
                    embeddings = embeddings_by_texts[tuple(texts)]
                    store.interests.replace_interests(user_id, texts, embeddings, fingerprint)
                return
        for topics in unembedded:
            embeddings_by_texts[topics] = embedder.embed_interests(topics)


def _has_stale_rows(store: Store, artifact: ModelArtifact) -> bool:
    stale_articles = store.articles.find_stale_articles(artifact.model_fingerprint, max_count=1)
    stale_interests = store.interests.find_stale_interests(artifact.encoder_fingerprint)
    return bool(stale_articles or stale_interests)


def _resume_reindexing(store: Store, artifact: ModelArtifact) -> None:
    """Synchronize after taking the lock, and check that no other model has claimed the store."""
    metadata = store.read_metadata()
    store.mark_synchronized(metadata)
    if metadata.model_fingerprint != artifact.model_fingerprint:
        raise _make_model_changed_error(store)


def _make_model_changed_error(store: Store) -> StoreError:
    """Claiming the store back would make two programs reindex it alternately, without end."""
    return StoreError(
        f"{store.name} has since been opened with another model: open it again, with that model"
    )
