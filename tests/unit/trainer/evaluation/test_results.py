"""Pins the keys of ``evaluate --json`` to those of the first release."""

import json

from abovefold_trainer.evaluation.evaluator import Evaluation
from abovefold_trainer.evaluation.results import Estimate
from support.evaluation_results import make_results

MODEL_MEANS = {"AUC": 1.0, "MRR": 1.0, "nDCG@5": 1.0, "nDCG@10": 1.0, "hit@10": 1.0}
BASELINE_MEANS = {"AUC": 0.0, "MRR": 1 / 3, "nDCG@5": 0.5, "nDCG@10": 0.5, "hit@10": 0.0}


def make_point_estimates(means):
    """With one user, every bootstrap sample has the same mean."""
    return {name: {"value": mean, "low": mean, "high": mean} for name, mean in means.items()}


def test_json_has_the_released_keys_in_order():
    differences = {name: MODEL_MEANS[name] - BASELINE_MEANS[name] for name in MODEL_MEANS}
    segment = {
        "impressions": 1,
        "rankers": {"hybrid, alone": MODEL_MEANS, "cosine": BASELINE_MEANS},
    }
    expected = {
        "impressions": 1,
        "readers": 1,
        "articles": 4,
        "rankers": {
            "hybrid, alone": make_point_estimates(MODEL_MEANS),
            "cosine": make_point_estimates(BASELINE_MEANS),
        },
        "gains": {"hybrid, alone": {"cosine": make_point_estimates(differences)}},
        "breakdowns": {
            "history length": {"1-5": segment},
            "clicked article": {"seen in training": segment},
        },
        "variety": {
            "hybrid, alone": {"diversity": 1.0, "categories": 2.0, "coverage": 0.5},
            "cosine": {"diversity": None, "categories": None, "coverage": 0.25},
        },
        "content_auc": None,
    }
    actual = Evaluation({}, make_results()).to_json()
    assert json.dumps(actual, indent=1) == json.dumps(expected, indent=1)


def test_estimate_json_distinguishes_the_bounds():
    estimate = Estimate(mean=2.0, lower_bound=1.0, upper_bound=3.0)
    assert estimate.to_json() == {"value": 2.0, "low": 1.0, "high": 3.0}
