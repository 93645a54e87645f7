import numpy as np
import pytest

from abovefold import Article
from abovefold.utils.timestamps import DAY, HOUR
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.evaluation.baselines import create_baselines, replay_ranker
from support.replay_checks import LOG, assert_no_future_leakage, assert_top_rows_are_eligible

EMBEDDINGS = np.random.default_rng(0).standard_normal((len(LOG.articles), 8), np.float32)
BASELINES = create_baselines(EMBEDDINGS)


@pytest.mark.parametrize("label", ["cosine", "popularity", "trending"])
def test_later_events_do_not_change_earlier_predictions(label):
    assert_no_future_leakage(lambda log: replay_ranker(log, BASELINES[label]))


def test_top_rows_are_unclicked_and_published_earlier():
    assert_top_rows_are_eligible(lambda log: replay_ranker(log, BASELINES["newest"]))


@pytest.mark.parametrize(
    ("label", "expected_scores"),
    [
        ("newest", [-6, 0]),
        ("cosine", [1, 0.6]),
        ("cosine and age", [1 - 0.15 * np.log(1 + 6 / 12), 0.6]),
        ("popularity", [1, 0]),
        ("trending", [np.exp(-1), 0]),
    ],
)
def test_scores_match_documented_formulas(label, expected_scores):
    articles = [Article(id="clicked", title="Title"), Article(id="new", title="Title")]
    embeddings = np.array([[1, 0], [0.6, 0.8]], np.float32)
    first = Impression("user", DAY, np.array([0]), np.array([True]))
    second = Impression("user", DAY + 6 * HOUR, np.array([0, 1]), np.array([False, True]))
    log = ClickLog(articles, {}, [first, second])
    predictions = replay_ranker(log, create_baselines(embeddings)[label])
    assert predictions[second].scores == pytest.approx(expected_scores)
