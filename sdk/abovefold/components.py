"""Constructs the parts of a ``Recommender``."""

import os
from functools import partial
from typing import NamedTuple

from abovefold.config import PipelineConfig
from abovefold.model.article_embedder import ArticleEmbedder
from abovefold.model.artifact import ModelArtifact
from abovefold.model.scorer import Scorer
from abovefold.model.session import select_provider
from abovefold.pipeline.context import PipelineContext
from abovefold.services.reindexing import reindex_store
from abovefold.services.repository import Repository
from abovefold.storage.store import Store
from abovefold.types import Device
from abovefold.utils import paths
from abovefold.utils.concurrency import run_in_threads
from abovefold.utils.database import connect_in_memory


class Components(NamedTuple):
    provider: str
    embedder: ArticleEmbedder
    pipeline: PipelineContext
    repository: Repository


def open_components(
    db: str | os.PathLike[str] | None,
    model: str | os.PathLike[str] | None,
    *,
    device: Device,
    threads: int,
    timeout: float,
    config: PipelineConfig,
) -> Components:
    """Load the model, then open the store and reindex it if the model has changed."""
    if model is None:
        model = paths.get_default_model_directory()
    artifact = ModelArtifact(model, verify=False)
    # In parallel: hashing the encoder's weights takes as long as the other two tasks together.
    _, connection, (provider, embedder, scorer) = run_in_threads(
        [
            artifact.verify_all_files,
            partial(connect_in_memory, threads),
            partial(_load_graphs, artifact, device, threads),
        ],
        threads,
    )
    pipeline = PipelineContext(scorer, artifact.manifest.feature_config, config)

    if db is None:
        db = paths.get_default_store_path()
        db.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    store = Store(db, threads, timeout, connection)
    try:
        reindex_store(store, embedder)
        repository = Repository(store, embedder)
    except BaseException:
        store.close()
        raise
    return Components(provider, embedder, pipeline, repository)


def _load_graphs(
    artifact: ModelArtifact, device: Device, threads: int
) -> tuple[str, ArticleEmbedder, Scorer]:
    provider = select_provider(device, artifact)
    embedder = ArticleEmbedder(artifact, provider, threads)
    return provider, embedder, Scorer(artifact, provider, threads)
