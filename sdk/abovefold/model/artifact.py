"""The model directory: its file names, manifest and fingerprints."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from abovefold.config import FeatureConfig
from abovefold.errors import ModelError
from abovefold.model.artifact_format import (
    ArtifactFormat,
    ManifestFields,
    compute_file_checksum,
    compute_json_digest,
)
from abovefold.model.migrations import add_feature_config
from abovefold.model.signatures import GRAPHS
from abovefold.utils.validation import validate_path

MANIFEST_FILE = "manifest.json"
TOKENIZER_FILE = "tokenizer.json"
INT8_ENCODER_FILE = "encoder.onnx"
FLOAT_ENCODER_FILE = "encoder_float.onnx"
ENCODER_WEIGHTS_FILE = "encoder.weights"
TRAINING_HASHES_FILE = "trained_on.crc32"
USER_VOCABULARY_FILE = "readers.keys"
ARTICLE_VOCABULARY_FILE = "articles.keys"

# Fingerprints depend on the order of these files, so changing it would reindex every store.
ENCODER_FILES = (TOKENIZER_FILE, INT8_ENCODER_FILE, FLOAT_ENCODER_FILE, ENCODER_WEIGHTS_FILE)
MODEL_FILES = (
    *ENCODER_FILES,
    *(graph.filename for graph in GRAPHS),
    TRAINING_HASHES_FILE,
    USER_VOCABULARY_FILE,
    ARTICLE_VOCABULARY_FILE,
)

MODEL_FORMAT = ArtifactFormat(
    name="model",
    manifest_filename=MANIFEST_FILE,
    filenames=MODEL_FILES,
    create_command="init",
    migrations=(add_feature_config,),
)

_ATTRIBUTE_BY_MANIFEST_KEY = {
    "arch": "arch",
    "encoder": "encoder",
    "prompt": "prompt",
    "max_tokens": "max_tokens",
    "embedding_dimensions": "embedding_dim",
    "vector_dimensions": "vector_dim",
    "traits": "item_feature_count",
    "categories": "categories",
    "sha256": "checksums",
}
_FEATURES_KEY = "features"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The contents of ``manifest.json``. ``checksums`` has the SHA-256 of each other file."""

    arch: str
    encoder: str
    prompt: str
    max_tokens: int
    embedding_dim: int
    vector_dim: int
    item_feature_count: int
    categories: list[str]
    checksums: dict[str, str]
    feature_config: FeatureConfig

    @classmethod
    def from_fields(cls, fields: ManifestFields) -> Self:
        attributes = {name: fields[key] for key, name in _ATTRIBUTE_BY_MANIFEST_KEY.items()}
        return cls(**attributes, feature_config=FeatureConfig(**fields[_FEATURES_KEY]))

    def to_fields(self) -> ManifestFields:
        fields = {key: getattr(self, name) for key, name in _ATTRIBUTE_BY_MANIFEST_KEY.items()}
        return fields | {_FEATURES_KEY: asdict(self.feature_config)}


class ModelArtifact:
    """An opened model directory.

    Args:
        directory: The directory.
        verify: Whether to call ``verify_all_files`` now.

    Attributes:
        directory: The absolute path, since the host may change directory before the encoder loads.
        encoder_fingerprint: Identifies the encoder, and is stored with each embedding.
        model_fingerprint: Identifies the whole model, and is stored with each vector.

    Raises:
        ModelError: The directory is missing, corrupt or of a newer format.
    """

    def __init__(self, directory: str | os.PathLike[str], *, verify: bool = True) -> None:
        self.directory = validate_path(directory, "model").absolute()
        try:
            self.manifest = Manifest.from_fields(MODEL_FORMAT.read_manifest(self.directory))
            self.encoder_fingerprint = self._compute_fingerprint(ENCODER_FILES)
            self.model_fingerprint = self._compute_fingerprint(
                MODEL_FILES, self.manifest.categories
            )
        except (KeyError, TypeError) as error:
            raise ModelError(f"{self.directory / MANIFEST_FILE} is corrupt: {error}") from error
        if verify:
            self.verify_all_files()

    @property
    def format_version(self) -> int:
        """The format of the manifest file, before any migration."""
        version, _ = MODEL_FORMAT.read_unverified_manifest(self.directory)
        return version

    def verify_all_files(self) -> None:
        for filename in MODEL_FILES:
            self.verify_file(filename)

    def verify_file(self, filename: str) -> Path:
        """Hash a file and return its path. The directory may have been replaced since it opened."""
        path = self.directory / filename
        try:
            checksum = compute_file_checksum(path)
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}") from error
        if checksum != self.manifest.checksums[filename]:
            raise ModelError(f"{path} does not match its checksum: it is truncated or modified")
        return path

    def _compute_fingerprint(self, filenames: Iterable[str], categories: Iterable[str] = ()) -> str:
        checksums = [self.manifest.checksums[filename] for filename in filenames]
        return compute_json_digest([*checksums, self.manifest.prompt, *categories])
