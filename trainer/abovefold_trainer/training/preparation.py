"""From a click log to ``TrainingData``."""

import math
from collections import Counter

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor

from abovefold.config import FeatureConfig
from abovefold.errors import InputError
from abovefold.features.article import encode_categories
from abovefold.utils.text import normalize_label
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.models.training_data import TrainingData, to_tensor
from abovefold_trainer.text.embedding_cache import embed_with_cache

_MIN_CLICKS = 2  # one to train on and one to validate on
_MIN_CATEGORY_SIZE = 5  # with fewer articles, a category's embedding would be noise
_PCA_SAMPLE_SIZE = 2048  # articles that are embedded if the architecture does not use text


def prepare_training_data(
    log: ClickLog,
    config: TrainingConfig,
    fabric: Fabric,
    feature_config: FeatureConfig | None = None,
) -> TrainingData:
    """Encode the categories of ``log`` and embed its articles, on the device of ``fabric``.

    Raises:
        InputError: ``log`` has no labels, or too few clicks.
        ModelError: The encoder cannot be loaded.
    """
    log.check_has_labels()
    click_count = sum(np.count_nonzero(impression.is_clicked) for impression in log.impressions)
    if click_count < _MIN_CLICKS:
        raise InputError(
            f"training needs at least {_MIN_CLICKS} clicks to predict; the log has {click_count}"
        )
    category_sizes = Counter(normalize_label(article.category) for article in log.articles)
    categories = sorted(
        label for label, size in category_sizes.items() if label and size >= _MIN_CATEGORY_SIZE
    )
    embedded_rows = np.arange(len(log.articles))
    if not config.architecture.uses_text:
        embedded_rows = np.random.default_rng(0).permutation(embedded_rows)[:_PCA_SAMPLE_SIZE]
    texts = [log.articles[row].text for row in embedded_rows.tolist()]
    return TrainingData(
        log=log,
        categories=categories,
        category_codes=to_tensor(encode_categories(log.articles, categories), fabric.device),
        embedded_rows=embedded_rows,
        embeddings=_embed_in_shards(texts, config, fabric),
        feature_config=feature_config or FeatureConfig(),
    )


def _embed_in_shards(texts: list[str], config: TrainingConfig, fabric: Fabric) -> Tensor:
    """Embed an equal shard in each process, and gather all the embeddings in every process."""
    shard_size = math.ceil(len(texts) / fabric.world_size)
    start = shard_size * fabric.global_rank
    shard = [texts[index % len(texts)] for index in range(start, start + shard_size)]
    embeddings = embed_with_cache(shard, config.encoder, str(fabric.device), config.prompt)
    gathered = fabric.all_gather(torch.from_numpy(embeddings))
    assert isinstance(gathered, Tensor)
    return gathered.flatten(end_dim=-2)[: len(texts)]
