"""From articles and declared interests to text embeddings and model vectors."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abovefold.data.quantization import ArticleEmbeddings, ArticleVectors, quantize_rows
from abovefold.features.article import UNKNOWN_CATEGORY, encode_categories
from abovefold.model import signatures
from abovefold.model.artifact import ARTICLE_VOCABULARY_FILE, ModelArtifact
from abovefold.model.encoder import Encoder
from abovefold.model.id_vocabulary import UNKNOWN_ID_INDEX, IdVocabulary
from abovefold.model.session import create_lazy_session, get_provider_device
from abovefold.types import Article, ProgressCallback
from abovefold.utils.arrays import (
    FloatArray,
    HalfArray,
    Int64Array,
    normalize_rows,
    split_into_batches,
)

# A bare topic is far from any headline in embedding space, so it is embedded inside these.
_INTEREST_TEMPLATES = (
    "Latest {} news",
    "What is new in {} this week",
    "{}: five things to know",
    "Experts weigh in on {}",
    "A big day for {} fans",
)
_NEUTRAL_TOPICS = ("things", "people", "life")
_TEMPLATE_BIAS_WEIGHT = 0.5  # the fraction of the neutral topics' mean that is subtracted
_BATCH_SIZE = 4096  # bounds the memory of one graph run


class ArticleEmbedder:
    """The encoder followed by the article tower. Both load on first use."""

    def __init__(self, artifact: ModelArtifact, provider: str, threads: int) -> None:
        self.artifact = artifact
        self._provider = provider
        self._threads = threads
        self._vocabulary = IdVocabulary.from_file(artifact.verify_file(ARTICLE_VOCABULARY_FILE))
        graph_path = artifact.verify_file(signatures.ARTICLE_GRAPH.filename)
        self._get_session = create_lazy_session(graph_path, provider)

    @cached_property
    def encoder(self) -> Encoder:
        device = get_provider_device(self._provider)
        return Encoder(self.artifact, device=device, threads=self._threads)

    def embed_articles(
        self,
        articles: Sequence[Article],
        cached_embeddings: Mapping[str, HalfArray],
        progress: ProgressCallback | None = None,
    ) -> ArticleEmbeddings:
        """Embed and project ``articles``. ``cached_embeddings``, by id, skip the encoder."""
        embeddings = np.empty((len(articles), self.artifact.manifest.embedding_dim), np.float16)
        uncached_indices = []
        for index, article in enumerate(articles):
            if article.id in cached_embeddings:
                embeddings[index] = cached_embeddings[article.id]
            else:
                uncached_indices.append(index)
        if uncached_indices:
            texts = [articles[index].text for index in uncached_indices]
            embeddings[uncached_indices] = self.encoder.encode(texts, progress=progress)
        return self.project_articles(articles, embeddings)

    def project_articles(
        self, articles: Sequence[Article], embeddings: HalfArray
    ) -> ArticleEmbeddings:
        """Run the article tower on ``embeddings``, which has one row for each of ``articles``."""
        categories = encode_categories(articles, self.artifact.manifest.categories)
        article_indices = self._vocabulary.lookup_indices([article.id for article in articles])
        vectors, item_features = self._run_article_graph(embeddings, categories, article_indices)
        quantized, scales = quantize_rows(vectors)
        return ArticleEmbeddings(
            embeddings,
            ArticleVectors(quantized, scales, item_features),
            self.artifact.encoder_fingerprint,
            self.artifact.model_fingerprint,
        )

    def embed_interests(self, topics: Sequence[str]) -> HalfArray:
        """Return unit embeddings of shape (len(topics), embedding_dim)."""
        if not topics:
            return np.empty((0, self.artifact.manifest.embedding_dim), np.float16)
        all_topics = [*topics, *_NEUTRAL_TOPICS]
        texts = [template.format(topic) for topic in all_topics for template in _INTEREST_TEMPLATES]
        embeddings = self.encoder.encode(texts)
        means = embeddings.reshape(len(all_topics), len(_INTEREST_TEMPLATES), -1).mean(1)
        template_bias = means[len(topics) :].mean(0)
        debiased = means[: len(topics)] - _TEMPLATE_BIAS_WEIGHT * template_bias
        return normalize_rows(debiased).astype(np.float16)

    def project_interests(self, embeddings: HalfArray) -> FloatArray:
        """Return model vectors, as for articles with an unknown category and id."""
        categories = np.full(len(embeddings), UNKNOWN_CATEGORY)
        article_indices = np.full(len(embeddings), UNKNOWN_ID_INDEX)
        vectors, _ = self._run_article_graph(embeddings, categories, article_indices)
        return vectors

    def _run_article_graph(
        self, embeddings: HalfArray, categories: Int64Array, article_indices: Int64Array
    ) -> tuple[FloatArray, FloatArray]:
        manifest = self.artifact.manifest
        vectors = np.empty((len(embeddings), manifest.vector_dim), np.float32)
        item_features = np.empty((len(embeddings), manifest.item_feature_count), np.float32)
        for batch in split_into_batches(len(embeddings), _BATCH_SIZE):
            inputs: dict[str, NDArray[Any]] = {
                signatures.EMBEDDING: embeddings[batch].astype(np.float32),
                signatures.CATEGORY: categories[batch],
                signatures.ARTICLE_INDEX: article_indices[batch],
            }
            vectors[batch], item_features[batch] = self._get_session().run(inputs)
        return vectors, item_features
