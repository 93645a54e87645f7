"""Library versions, and details of a model and of a store."""

import platform
from contextlib import closing
from pathlib import Path

import numpy as np

from abovefold.model.artifact import ModelArtifact
from abovefold.model.session import ONNXRUNTIME_VERSION
from abovefold.storage.store import Store
from abovefold.types import ModelInfo, StoreInfo
from abovefold.utils.database import DUCKDB_VERSION
from abovefold.version import __version__


def get_versions() -> dict[str, str]:
    """Read from the modules themselves, since a frozen app has no package metadata."""
    return {
        "abovefold": __version__,
        "Python": platform.python_version(),
        "onnxruntime": ONNXRUNTIME_VERSION,
        "DuckDB": DUCKDB_VERSION,
        "numpy": np.__version__,
    }


def describe_model(artifact: ModelArtifact) -> ModelInfo:
    return ModelInfo(
        path=str(artifact.directory),
        format=artifact.format_version,
        bytes=sum(path.stat().st_size for path in artifact.directory.glob("*")),
        arch=artifact.manifest.arch,
        encoder=artifact.manifest.encoder,
    )


def describe_store(path: Path) -> StoreInfo:
    """Open the store without a model, so that it is never reindexed."""
    with closing(Store(path, threads=1)) as store:
        return store.read_info()
