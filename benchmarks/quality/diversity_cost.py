"""The effect of the default diversity re-ranking on hit@10, paired by impression.

python -m benchmarks.quality.diversity_cost MODEL DEV_DIRECTORY
"""

import sys
from functools import partial

import numpy as np

from abovefold import Recommender
from abovefold_trainer.data.loading import load_click_log
from abovefold_trainer.evaluation.metrics import (
    compute_confidence_intervals,
    compute_means,
    compute_metrics,
)
from abovefold_trainer.evaluation.replay import Replay


def measure_hits(model_directory, log, diversity):
    """Return, by replay, a column with each impression's hit@10."""
    with Recommender(":memory:", model_directory) as recommender:
        recommender.top_k = partial(recommender.top_k, diversity=diversity)
        replay = Replay(log, recommender)
        replays = {"single-user": replay.run_single_user(), "multi-user": replay.run_multi_user()}
    return {
        label: compute_metrics(log.impressions, predictions)[:, -1:]
        for label, predictions in replays.items()
    }


def main(model_directory, log_directory):
    log = load_click_log(log_directory)
    user_ids = [impression.user_id for impression in log.impressions]
    _, user_indices = np.unique(user_ids, return_inverse=True)
    baseline_hits = measure_hits(model_directory, log, diversity=0)
    reranked_hits = measure_hits(model_directory, log, diversity=1)
    for label in baseline_hits:
        [baseline] = compute_means(baseline_hits[label])
        [reranked] = compute_means(reranked_hits[label])
        differences = reranked_hits[label] - baseline_hits[label]
        lower, upper = compute_confidence_intervals(differences, user_indices).ravel() / baseline
        change = f"{reranked / baseline - 1:+.1%} ({lower:+.1%} to {upper:+.1%})"
        print(f"{label}: {baseline:.3f} off, {reranked:.3f} on, {change}")


if __name__ == "__main__":
    main(*sys.argv[1:])
