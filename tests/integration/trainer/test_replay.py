"""The replay through a real ``Recommender``."""

from dataclasses import replace

import pytest

from abovefold import Encoder, Recommender
from abovefold.utils.timestamps import to_datetime
from abovefold_trainer.evaluation.replay import Replay
from support.replay_checks import (
    LOG,
    assert_no_future_leakage,
    assert_top_rows_are_eligible,
    invert_labels,
    list_predictions,
)


@pytest.fixture
def make_predictor(tiny_models):
    """Return a function that turns a ``Replay`` method into a function of a log."""

    def make(run_replay):
        def predict(log):
            with Recommender(":memory:", tiny_models[0], threads=1) as recommender:
                return run_replay(Replay(log, recommender))

        return predict

    return make


@pytest.mark.parametrize("run_replay", [Replay.run_single_user, Replay.run_multi_user])
def test_later_events_do_not_change_earlier_predictions(make_predictor, run_replay):
    assert_no_future_leakage(make_predictor(run_replay))


@pytest.mark.parametrize(
    ("run_replay", "is_isolated"), [(Replay.run_single_user, True), (Replay.run_multi_user, False)]
)
def test_only_single_user_replay_ignores_other_users(make_predictor, run_replay, is_isolated):
    user_id = LOG.impressions[-1].user_id
    modified_impressions = [
        impression if impression.user_id == user_id else invert_labels(impression)
        for impression in LOG.impressions
    ]
    predict = make_predictor(run_replay)
    original = list_predictions(predict, LOG.impressions)[-1]
    modified = list_predictions(predict, modified_impressions)[-1]
    assert (original == modified) == is_isolated


def test_top_rows_are_unclicked_and_published_earlier(make_predictor):
    assert_top_rows_are_eligible(make_predictor(Replay.run_multi_user))


def test_replay_stores_articles_as_add_articles_does(tiny_models):
    articles = [
        replace(article, published=to_datetime(timestamp))
        for article, timestamp in zip(LOG.articles, LOG.published.tolist(), strict=True)
    ]
    now = to_datetime(LOG.impressions[-1].timestamp)
    with (
        Recommender(":memory:", tiny_models[0]) as actual,
        Recommender(":memory:", tiny_models[0]) as expected,
    ):
        replay = Replay(LOG, actual)
        expected.add_articles(articles)
        for recommender in (actual, expected):
            recommender.record("user", articles[0].id, at=now)
        assert actual.top_k("user", 200, now=now) == expected.top_k("user", 200, now=now)
    texts = [article.text for article in articles]
    assert (replay.embeddings == Encoder(tiny_models[0]).encode(texts)).all()
