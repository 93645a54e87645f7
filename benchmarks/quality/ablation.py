"""An ablation of `hybrid`, trained on a log's earlier days and scored on its last.

python -m benchmarks.quality.ablation MIND_DIRECTORY [SEED...]
"""

import copy
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from multiprocessing import get_context

import numpy as np
import torch

from abovefold.utils.timestamps import DAY
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.data.loading import load_click_log
from abovefold_trainer.evaluation.metrics import compute_means, compute_metrics
from abovefold_trainer.models.hybrid.builder import HybridBuilder
from abovefold_trainer.models.hybrid.config import HybridLossConfig
from abovefold_trainer.models.hybrid.model import HybridModel
from abovefold_trainer.training.distributed import create_single_device_fabric
from abovefold_trainer.training.preparation import prepare_training_data
from abovefold_trainer.training.trainer import Trainer
from benchmarks.support.torch_replay import TorchReplay

EPOCHS = 3
DEFAULT_VARIANT = "default"


class MeanPoolingModel(HybridModel):
    def pool_attention(self, attention, weights):
        """A mean of log-attention is linear in the profile, so it is a cosine to the mean."""
        totals = (attention.log() @ weights.unsqueeze(-1)).squeeze(-1)
        return totals / (weights.sum(-1, keepdim=True) + self.config.smoothing_prior)


@dataclass(frozen=True)
class Variant:
    builder: HybridBuilder = field(default_factory=HybridBuilder)
    frozen_module: str | None = None  # it keeps its initial weights, which are zero
    vector_dim: int = TrainingConfig().dimensions


RETRAINED_VARIANTS = {
    DEFAULT_VARIANT: Variant(),
    "no masked-history loss": Variant(
        HybridBuilder(loss_config=HybridLossConfig(masked_history_weight=0))
    ),
    "no sampled softmax": Variant(
        HybridBuilder(loss_config=HybridLossConfig(sampled_softmax_weight=0))
    ),
    "mean pooling instead of attention": Variant(HybridBuilder(model_class=MeanPoolingModel)),
    "no MLP": Variant(frozen_module="mlp_output"),
    "no category": Variant(frozen_module="category_embedding"),
    "64 dimensions": Variant(vector_dim=64),
    "128 dimensions": Variant(vector_dim=128),
}
# The parameter values that disable a term of the trained default model.
DISABLED_TERMS = {
    "no item bias": {"item_bias_weight": 0},
    "no age": {"age_scale.log_scale": -np.inf, "freshness_decay_scale.log_scale": -np.inf},
    "no trend": {"top_k_trend_scale.log_scale": -np.inf, "rank_trend_scale.log_scale": -np.inf},
    "no CTR lift": {"rank_ctr_lift_scale.log_scale": -np.inf},
    "no long-term popularity": {"rank_long_term_scale.log_scale": -np.inf},
}


def prepare_subset(log, impressions):
    histories = {
        impression.user_id: log.histories[impression.user_id] for impression in impressions
    }
    subset = ClickLog.from_impressions(log.articles, histories, impressions)
    return prepare_training_data(subset, TrainingConfig(), create_single_device_fabric("cpu"))


@cache
def prepare_dataset_and_replay(log_directory):
    log = load_click_log(log_directory)
    last_day = log.impressions[-1].timestamp // DAY * DAY
    train_size = sum(impression.timestamp < last_day for impression in log.impressions)
    train_data = prepare_subset(log, log.impressions[:train_size])
    test_data = prepare_subset(log, log.impressions[train_size:])
    replay = TorchReplay(test_data.log, test_data.embeddings.numpy(), train_data.categories)
    return HybridBuilder().build_dataset(train_data), replay


def run_variant(log_directory, name, seed):
    """Return metrics by row label. The default variant also gives the rows derived from it."""
    torch.set_num_threads(1)
    dataset, replay = prepare_dataset_and_replay(log_directory)
    variant = RETRAINED_VARIANTS[name]
    config = TrainingConfig(seed=seed, dimensions=variant.vector_dim)
    fabric = create_single_device_fabric("cpu")
    trainer = Trainer(variant.builder, dataset, len(dataset), config, fabric)
    models = {}
    if name == DEFAULT_VARIANT:
        models["untrained"] = copy.deepcopy(trainer.get_eval_module().model)
    if variant.frozen_module:
        trainer.module.model.get_submodule(variant.frozen_module).requires_grad_(False)
    for _ in range(EPOCHS):
        trainer.train_epoch()
    models[name] = trainer.get_eval_module().model
    if name == DEFAULT_VARIANT:
        for label, values in DISABLED_TERMS.items():
            models[label] = copy.deepcopy(models[name])
            for parameter_name, value in values.items():
                models[label].get_parameter(parameter_name).data.fill_(value)
    return {label: score_model(replay, model) for label, model in models.items()}


def score_model(replay, model):
    """Return the single-user and multi-user AUC, and then the same for hit@10."""
    single_user, multi_user = (
        compute_means(compute_metrics(replay.log.impressions, predictions))
        for predictions in replay.predict(model)
    )
    return single_user[0], multi_user[0], single_user[-1], multi_user[-1]


def main(log_directory, *seeds):
    rows_by_label = defaultdict(list)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        futures = [
            pool.submit(run_variant, log_directory, name, int(seed))
            for name in RETRAINED_VARIANTS
            for seed in seeds or range(3)
        ]
        for future in futures:
            for label, row in future.result().items():
                rows_by_label[label].append(row)
    print("| | AUC, single-user | AUC, multi-user | hit@10, single-user | hit@10, multi-user |")
    print("|---|---|---|---|---|")
    for label, rows in rows_by_label.items():
        print(f"| {label} |", *(f"{mean:.3f} |" for mean in np.mean(rows, axis=0)))
    ranges = [np.ptp(rows, axis=0) for rows in rows_by_label.values()]
    print("Maximum range over seeds:", np.max(ranges, axis=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
