"""The paper's two evaluation protocols, on any click log."""

import logging
from collections.abc import Sequence

import numpy as np

from abovefold.utils.arrays import FloatArray
from abovefold_trainer.config import TrainingConfig
from abovefold_trainer.data.click_log import ClickLog
from abovefold_trainer.data.splits import Split, split_leave_one_out, split_randomly
from abovefold_trainer.reproduction.metrics import (
    ClassificationMetrics,
    compute_classification_metrics,
    compute_hit_rate,
)
from abovefold_trainer.reproduction.results import ReproductionResult
from abovefold_trainer.reproduction.scoring import (
    LOOKUP_BASELINE,
    score_after_each_epoch,
    score_baselines,
)
from abovefold_trainer.training.distributed import create_single_device_fabric

logger = logging.getLogger(__name__)


def run_reproduction(
    log: ClickLog, configs: Sequence[TrainingConfig], reported_epochs: Sequence[int]
) -> ReproductionResult:
    """Train and test each model under the leave-one-out and random-split protocols.

    Args:
        log: A labelled click log.
        configs: One for each architecture. The first also gives the splits' seed and the device.
        reported_epochs: The epochs to show, none above the ``epochs`` of any config.

    Raises:
        InputError: ``log`` has no labels, or is too small for a protocol.
    """
    log.check_has_labels()
    fabric = create_single_device_fabric(configs[0].device)
    ranking_split = split_leave_one_out(log, configs[0].seed)
    pair_split = split_randomly(log, configs[0].seed)
    hit_rates: dict[str, list[float]] = {config.arch: [] for config in configs}
    classification: dict[str, list[ClassificationMetrics]] = {name: [] for name in hit_rates}
    final_scores = {}
    for config in configs:
        name = config.arch
        for epoch, scores in score_after_each_epoch(ranking_split, config, fabric):
            hit_rates[name].append(compute_hit_rate(scores))
            logger.info("%s, epoch %d: HR@10 %.3f", name, epoch, hit_rates[name][-1])
        for epoch, scores in score_after_each_epoch(pair_split, config, fabric):
            metrics = _classify_pairs(pair_split, scores, is_logit=config.architecture.is_pointwise)
            classification[name].append(metrics)
            final_scores[name] = scores
            logger.info("%s, epoch %d: ROC AUC %.3f", name, epoch, metrics.roc_auc)
    for name, scores in score_baselines(ranking_split).items():
        hit_rates[name] = [compute_hit_rate(scores)]
    for name, scores in score_baselines(pair_split).items():
        metrics = _classify_pairs(pair_split, scores, is_logit=name == LOOKUP_BASELINE)
        classification[name] = [metrics]
        final_scores[name] = scores
    return ReproductionResult(
        reported_epochs=list(reported_epochs),
        user_count=len(ranking_split.test.impressions),
        model_names=[config.arch for config in configs],
        hit_rates=hit_rates,
        classification=classification,
        split=pair_split,
        final_scores=final_scores,
    )


def _classify_pairs(split: Split, scores: FloatArray, *, is_logit: bool) -> ClassificationMetrics:
    """Scores that are not logits are thresholded to predict the training set's click rate."""
    threshold = 0.0
    if not is_logit:
        assert split.train_pairs
        labels = [impression.is_clicked for impression in split.train_pairs.impressions]
        click_rate = float(np.concatenate(labels).mean())
        threshold = float(np.quantile(scores, 1 - click_rate))
    return compute_classification_metrics(scores, split.test_labels, threshold)
