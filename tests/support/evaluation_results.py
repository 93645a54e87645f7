"""An evaluation that is small enough to compute by hand."""

import numpy as np

from abovefold import Article
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.evaluation.aggregation import aggregate_results
from abovefold_trainer.evaluation.replay import Prediction


def make_results():
    """One impression, whose click the model ranks first and the baseline ranks last."""
    articles = [
        Article(id=str(row), title="Title", category=category)
        for row, category in enumerate(["sports", "food", None, None])
    ]
    impression = Impression("user", 0, np.array([0, 1, 2]), np.array([True, False, False]))
    model_prediction = Prediction(np.array([3.0, 2.0, 1.0]), top_rows=np.array([0, 1]))
    baseline_prediction = Prediction(np.array([1.0, 2.0, 3.0]), top_rows=np.array([2]))
    return aggregate_results(
        ClickLog(articles, {"user": np.array([3])}, [impression]),
        {"hybrid, alone": {impression: model_prediction}},
        {"cosine": {impression: baseline_prediction}},
        embeddings=np.eye(4, dtype=np.float32),
        is_training_article=np.array([True, False, False, False]),
    )
