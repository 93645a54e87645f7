"""Writes a model directory's tokenizer, encoder and manifest, from an encoder of any origin."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import ModelProto

from abovefold import Article, sample
from abovefold.config import FeatureConfig
from abovefold.model.artifact import MODEL_FILES, MODEL_FORMAT, TOKENIZER_FILE, Manifest
from abovefold.model.artifact_format import compute_file_checksum
from abovefold.model.encoder import load_tokenizer
from abovefold_export.quantization import write_quantized_encoder

POOLED_OUTPUT = "sentence_embedding"  # optimum's name for the encoder's pooled output
CALIBRATION_TEXT_COUNT = 8  # sample articles; calibration uses up to as many other texts too

_DEFAULT_FEATURE_CONFIG = FeatureConfig()

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FloatEncoder:
    """A text encoder before quantization.

    Attributes:
        name: A Hugging Face model name or an absolute path.
        model: Maps token ids and an attention mask to one pooled embedding per text.
        tokenizer_json: The contents of its ``tokenizer.json``.
        max_tokens: The length to which token sequences are truncated.
        prompt: The prefix of every text.
    """

    name: str
    model: ModelProto
    tokenizer_json: str
    max_tokens: int
    prompt: str

    def write_tokenizer(self, directory: Path) -> Path:
        """Write the tokenizer, set to truncate at ``max_tokens`` and not to pad."""
        fields = json.loads(self.tokenizer_json)
        original_truncation = fields.get("truncation") or {}
        fields["padding"] = None
        fields["truncation"] = {
            "direction": original_truncation.get("direction", "Right"),
            "max_length": self.max_tokens,
            "strategy": "LongestFirst",
            "stride": 0,
        }
        path = directory / TOKENIZER_FILE
        path.write_text(json.dumps(fields, ensure_ascii=False, separators=(",", ":")), "utf-8")
        return path

    def write_files(self, directory: Path, calibration_articles: Sequence[Article]) -> None:
        """Write the tokenizer and the quantized encoder. ``model`` cannot be used afterwards."""
        logger.info("Quantizing the encoder")
        tokenizer = load_tokenizer(self.write_tokenizer(directory))
        texts = [self.prompt + article.text for article in calibration_articles]
        token_ids = [tokenizer.encode(text).ids for text in texts]
        write_quantized_encoder(self.model, token_ids, directory)

    def write_manifest(
        self,
        directory: Path,
        arch: str,
        embedding_dim: int,
        vector_dim: int,
        item_feature_count: int,
        categories: list[str],
        *,
        feature_config: FeatureConfig = _DEFAULT_FEATURE_CONFIG,
    ) -> None:
        """Write the manifest. It has the checksums of all other files, so they must exist."""
        # An absolute path would disclose this machine's directories to whoever gets the model.
        path = Path(self.name)
        public_name = path.name if path.is_absolute() else self.name
        manifest = Manifest(
            arch=arch,
            encoder=public_name,
            prompt=self.prompt,
            max_tokens=self.max_tokens,
            embedding_dim=embedding_dim,
            vector_dim=vector_dim,
            item_feature_count=item_feature_count,
            categories=categories,
            feature_config=feature_config,
            checksums={name: compute_file_checksum(directory / name) for name in MODEL_FILES},
        )
        MODEL_FORMAT.write_manifest(directory, manifest.to_fields())


def load_shuffled_articles() -> list[Article]:
    """Return the sample articles in a fixed random order, so that any slice mixes categories."""
    articles = sample.stories()
    order = np.random.default_rng(0).permutation(len(articles))
    return [articles[index] for index in order.tolist()]
