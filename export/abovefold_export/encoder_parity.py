"""Compares a model directory's embeddings with those of the encoder that it was exported from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from abovefold import Article, Encoder
from abovefold.errors import ModelError
from abovefold.types import Device
from abovefold.utils.arrays import FloatArray

MIN_MEAN_COSINE = 0.99


@dataclass(frozen=True)
class EncoderParity:
    """The cosine similarity between exported and original embeddings of the same texts."""

    text_count: int
    mean_cosine: float
    min_cosine: float

    @classmethod
    def from_model(
        cls,
        model_directory: Path,
        articles: Sequence[Article],
        expected: FloatArray,
        device: Device = "cpu",
    ) -> Self:
        """Embed ``articles`` with the SDK, and compare with the unit-length rows ``expected``."""
        encoder = Encoder(model_directory, device=device)
        actual = encoder.encode([article.text for article in articles])
        cosines = (actual * expected).sum(axis=1)
        return cls(len(articles), float(cosines.mean()), float(cosines.min()))

    def __str__(self) -> str:
        return (
            f"Text:   mean cosine to the original {self.mean_cosine:.4f} "
            f"(lowest {self.min_cosine:.4f}) on {self.text_count} texts"
        )

    def raise_if_failed(self) -> None:
        """Raise ``ModelError`` if ``mean_cosine`` is below ``MIN_MEAN_COSINE`` or is NaN."""
        if not self.mean_cosine >= MIN_MEAN_COSINE:
            raise ModelError(
                f"no model written: the int8 encoder's mean cosine to the original is "
                f"{self.mean_cosine:.4f}, and must be at least {MIN_MEAN_COSINE}"
            )
