"""The run directory: trained weights, and the samples with which export verifies them."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
import safetensors.torch
from numpy.typing import NDArray

from abovefold.config import FeatureConfig
from abovefold.errors import ModelError, summarize_error
from abovefold.model.artifact_format import ArtifactFormat, ManifestFields, compute_file_checksum
from abovefold.model.id_vocabulary import IdVocabulary
from abovefold.types import Article
from abovefold.utils.arrays import HalfArray
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.models.hybrid.config import HybridModelConfig
from abovefold_trainer.models.serving import ModelShape, ServingModel
from abovefold_trainer.models.weights import load_weights, serialize_weights
from abovefold_trainer.training.run_migrations import add_fitted_constants

WEIGHTS_FILE = "model.safetensors"
ARRAYS_FILE = "articles.safetensors"
RUN_FORMAT = ArtifactFormat(
    name="run",
    manifest_filename="run.json",
    filenames=(WEIGHTS_FILE, ARRAYS_FILE),
    create_command="train",
    migrations=(add_fitted_constants,),
)

# Keys in ARRAYS_FILE.
_USER_HASHES = "readers"
_ARTICLE_HASHES = "articles"
_TEXT_HASHES = "trained_on"
_SAMPLE_EMBEDDINGS = "probes"

# Keys in run.json.
_SETTINGS = "settings"
_FEATURES = "features"
_MODEL_CONFIG = "model"
_CATEGORIES = "categories"
_CHECKSUMS = "sha256"
_SAMPLE_ARTICLES = "probes"
_SAMPLE_USER_ID = "probe_reader"


@dataclass(frozen=True, kw_only=True)
class RunArtifact:
    """The contents of a run directory.

    Attributes:
        user_vocabulary: Empty unless the model uses ids, as is ``article_vocabulary``.
        text_hashes: The sorted ``hash_article_texts`` of the training articles.
        sample_articles: Some of the training articles.
        sample_embeddings: Their embeddings, as in training.
        sample_user_id: A user in ``user_vocabulary``, if that is not empty.
    """

    config: TrainingConfig
    feature_config: FeatureConfig
    categories: list[str]
    model: ServingModel
    user_vocabulary: IdVocabulary
    article_vocabulary: IdVocabulary
    text_hashes: NDArray[np.uint32]
    sample_articles: list[Article]
    sample_embeddings: HalfArray
    sample_user_id: str

    def save(self, directory: Path) -> None:
        (directory / WEIGHTS_FILE).write_bytes(serialize_weights(self.model.get_weights()))
        arrays: dict[str, NDArray[np.generic]] = {
            _USER_HASHES: self.user_vocabulary.hashes,
            _ARTICLE_HASHES: self.article_vocabulary.hashes,
            _TEXT_HASHES: self.text_hashes,
            _SAMPLE_EMBEDDINGS: self.sample_embeddings,
        }
        (directory / ARRAYS_FILE).write_bytes(safetensors.numpy.save(arrays))
        checksums = {name: compute_file_checksum(directory / name) for name in RUN_FORMAT.filenames}
        samples = [[article.id, article.text, article.category] for article in self.sample_articles]
        fields = {
            _SETTINGS: self.config.to_settings(),
            _FEATURES: asdict(self.feature_config),
            _MODEL_CONFIG: asdict(self.model.hybrid.config),
            _CATEGORIES: self.categories,
            _CHECKSUMS: checksums,
            _SAMPLE_ARTICLES: samples,
            _SAMPLE_USER_ID: self.sample_user_id,
        }
        RUN_FORMAT.write_manifest(directory, fields)

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read a run of any released format. Its model is in evaluation mode.

        Raises:
            ModelError: The run is missing, corrupt or of a newer format.
        """
        fields = RUN_FORMAT.read_manifest(directory)
        try:
            return cls._read_files(directory, fields)
        except (OSError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise ModelError(
                f"the run at {directory} is corrupt: {summarize_error(error)}"
            ) from error

    @classmethod
    def _read_files(cls, directory: Path, fields: ManifestFields) -> Self:
        for filename in RUN_FORMAT.filenames:
            if compute_file_checksum(directory / filename) != fields[_CHECKSUMS][filename]:
                raise ValueError(f"{filename} does not match its checksum")
        config = TrainingConfig(**fields[_SETTINGS])
        arrays = safetensors.numpy.load_file(directory / ARRAYS_FILE)
        shape = ModelShape(
            embedding_dim=arrays[_SAMPLE_EMBEDDINGS].shape[1],
            vector_dim=config.dimensions,
            category_count=len(fields[_CATEGORIES]),
            user_count=len(arrays[_USER_HASHES]),
            article_count=len(arrays[_ARTICLE_HASHES]),
        )
        model_config = HybridModelConfig(**fields[_MODEL_CONFIG])
        model = config.architecture.load_builder().build_serving_model(shape, model_config)
        load_weights(model.get_weights(), safetensors.torch.load_file(directory / WEIGHTS_FILE))
        sample_articles = [
            Article(article_id, text, category=category)
            for article_id, text, category in fields[_SAMPLE_ARTICLES]
        ]
        return cls(
            config=config,
            feature_config=FeatureConfig(**fields[_FEATURES]),
            categories=fields[_CATEGORIES],
            model=model.eval(),
            user_vocabulary=IdVocabulary(arrays[_USER_HASHES]),
            article_vocabulary=IdVocabulary(arrays[_ARTICLE_HASHES]),
            text_hashes=arrays[_TEXT_HASHES],
            sample_articles=sample_articles,
            sample_embeddings=arrays[_SAMPLE_EMBEDDINGS],
            sample_user_id=fields[_SAMPLE_USER_ID],
        )
