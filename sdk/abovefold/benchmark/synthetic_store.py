"""Stores to measure: a synthetic one, or a copy of a real one."""

from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from abovefold import sample
from abovefold.data.article_columns import ArticleColumns
from abovefold.errors import StoreError
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.model.artifact import ModelArtifact
from abovefold.model.encoder import Encoder
from abovefold.model.session import CPU_PROVIDER
from abovefold.storage.store import Store
from abovefold.utils.timestamps import get_current_time, to_timestamp

_TIME_SPAN = timedelta(days=30)
_BATCH_SIZE = 16_384
_SOURCE_COUNT = 40


def copy_store(db: Path, output_path: Path) -> None:
    if not db.is_file():
        raise StoreError(f"no store at {db}")
    with closing(Store(db, threads=1)) as store, store.lock():
        store.copy_to(output_path)


def generate_store(output_path: Path, artifact: ModelArtifact, article_count: int) -> None:
    """Fill a store with noisy copies of the sample. Encoding real articles would take minutes."""
    templates = sample.stories()
    template_embeddings = Encoder(artifact).encode([article.text for article in templates])
    embedder = ArticleEmbedder(artifact, CPU_PROVIDER, threads=1)
    rng = np.random.default_rng(0)
    now = get_current_time()
    with closing(Store(output_path, threads=1)) as store, store.lock():
        for start in range(0, article_count, _BATCH_SIZE):
            batch_size = min(_BATCH_SIZE, article_count - start)
            template_indices = rng.integers(len(templates), size=batch_size)
            articles = [
                replace(
                    templates[template_index],
                    id=str(index),
                    source=f"source {index % _SOURCE_COUNT}",
                    published=now - _TIME_SPAN * (article_count - index) / article_count,
                )
                for index, template_index in enumerate(template_indices.tolist(), start)
            ]
            embeddings = template_embeddings[template_indices]
            noise = rng.normal(0, template_embeddings.std(), embeddings.shape)
            noisy_embeddings = ((embeddings + noise) / np.sqrt(2)).astype(np.float16)
            keys = store.allocate_sequence_numbers(batch_size)
            # Each article is its own duplicate group, with no blocking keys.
            columns = ArticleColumns.from_articles(
                articles, keys=keys, group_ids=keys, added=to_timestamp(now)
            )
            blocking_keys: list[list[int]] = [[] for _ in articles]
            projected = embedder.project_articles(articles, noisy_embeddings)
            store.articles.upsert_articles(columns, blocking_keys, projected)
        store.set_model(artifact.model_fingerprint, is_reindexed=True)
