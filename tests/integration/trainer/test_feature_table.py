"""Training features equal serving features, and never depend on later events."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from abovefold import Event, Recommender
from abovefold.config import FeatureConfig
from abovefold.data.events import CLICK, make_events
from abovefold.features.assembly import CandidateFeatures
from abovefold.model.artifact import MANIFEST_FILE
from abovefold.model.scorer import Scorer
from abovefold.types import EVENT_KINDS
from abovefold.utils.timestamps import HOUR, to_datetime, to_timestamp
from abovefold_trainer.data.click_log import ClickLog, Impression
from abovefold_trainer.data.synthetic import simulate_click_log
from abovefold_trainer.models.hybrid.feature_table import FeatureTable
from abovefold_trainer.models.hybrid.log_state import RecentEvents
from support.factories import NOW, STORIES, copy_modified_model, make_config
from support.training import make_dataset

LOG = simulate_click_log(STORIES, user_count=60)
ORIGINAL_ROW = 0
DUPLICATE_ROW = 1
# Every limit is reached, so the trainer's truncated event logs are compared too.
SHORT_WINDOWS = FeatureConfig(
    max_history_length=4,
    max_history_events=5,
    max_skip_events=9,
    trend_max_events=6,
    ctr_lift_max_events=25,
    long_term_max_events=12,
)


def make_log_with_duplicate():
    """Each user skips one article, and is then shown its duplicate among others."""
    duplicate = replace(STORIES[0], id="duplicate", source="Another Wire")
    articles = [STORIES[0], duplicate, *STORIES[1:19]]
    rng = np.random.default_rng(0)
    other_rows = np.arange(DUPLICATE_ROW + 1, len(articles))
    histories = {
        f"user-{index}": rng.choice(other_rows, index, replace=False) for index in range(6)
    }
    impressions = []
    for first_row in (ORIGINAL_ROW, DUPLICATE_ROW, ORIGINAL_ROW, DUPLICATE_ROW):
        for user_id in histories:
            rows = np.append(first_row, rng.choice(other_rows, 5, replace=False))
            is_clicked = np.append(False, rng.permutation(5) < 2)
            timestamp = to_timestamp(NOW) + len(impressions) * HOUR // 4
            impressions.append(Impression(user_id, timestamp, rows, is_clicked))
    return ClickLog(articles, histories, impressions)


def make_table(log, config=None, max_snapshots=1000):
    rows = [impression.item_rows for impression in log.impressions]
    return FeatureTable(log, rows, torch.device("cpu"), config or FeatureConfig(), max_snapshots)


def get_impression_features(table, index):
    item_indices = torch.arange(table.item_offsets[index], table.item_offsets[index + 1])
    return table.get_candidates(torch.tensor([index]), item_indices[None])


def invert_labels(log, start_index):
    later = [
        replace(impression, is_clicked=~impression.is_clicked)
        for impression in log.impressions[start_index:]
    ]
    return replace(log, impressions=[*log.impressions[:start_index], *later])


def record_events(recommender, log, user_id, events):
    recommender.record_many(
        Event(user_id, log.articles[row].id, EVENT_KINDS[kind], to_datetime(timestamp))
        for timestamp, row, kind in events[["timestamp", "article_row", "kind"]].tolist()
    )


@pytest.fixture
def scorer_calls(monkeypatch):
    """The profile and the candidates of each call that ``rank`` makes to the model."""
    calls = []
    score_for_rank = Scorer.score_for_rank

    def record_call(scorer, user_id, profile, candidates):
        calls.append((profile, candidates))
        return score_for_rank(scorer, user_id, profile, candidates)

    monkeypatch.setattr(Scorer, "score_for_rank", record_call)
    return calls


@pytest.mark.parametrize("config", [FeatureConfig(), SHORT_WINDOWS], ids=["default", "short"])
def test_training_features_equal_the_recommenders(tiny_models, tmp_path, scorer_calls, config):
    def set_features(content):
        return json.dumps(json.loads(content) | {"features": asdict(config)}).encode()

    model = copy_modified_model(tiny_models[0], tmp_path / "model", MANIFEST_FILE, set_features)
    log = make_log_with_duplicate()
    table = make_table(log, config)
    article_ids = np.array([article.id for article in log.articles], object)
    with Recommender(":memory:", model) as recommender:
        recommender.add_articles(
            replace(article, published=to_datetime(timestamp))
            for article, timestamp in zip(log.articles, log.published.tolist(), strict=True)
        )
        recommender.rank("cold-start", article_ids.tolist())
        article_vectors = scorer_calls[-1][1].vectors
        for user_id in log.histories:
            record_events(recommender, log, user_id, log.get_history_events(user_id))

        for index, impression in enumerate(log.impressions):
            now = to_datetime(impression.timestamp)
            recommender.rank(
                impression.user_id, article_ids[impression.item_rows].tolist(), now=now
            )
            profile, served = scorer_calls[-1]
            trained = get_impression_features(table, index)
            for name in CandidateFeatures._fields:
                # The table stores some features as float16.
                expected = pytest.approx(getattr(served.features, name), rel=1e-3, abs=1e-6)
                assert getattr(trained, name)[0].numpy() == expected, (name, index)
            history_rows, history_weights = table.get_histories(torch.tensor([index]))
            assert np.array_equal(history_weights[0, :-1], profile.weights)
            assert np.array_equal(article_vectors[history_rows[0, :-1].numpy()], profile.vectors)
            record_events(recommender, log, impression.user_id, impression.to_events())
    assert all(feature.any() for feature in served.features)


def test_skip_counts_for_the_whole_duplicate_group():
    log = make_log_with_duplicate()
    features = get_impression_features(make_table(log), len(log.histories))
    assert (features.rows[0, 0], features.skip_counts[0, 0]) == (DUPLICATE_ROW, 1)


def test_popularity_events_stay_bounded():
    events = RecentEvents(["user"], SHORT_WINDOWS)
    for timestamp in range(200):
        events.add_events([("user", make_events(timestamp=timestamp, article_row=0, kind=CLICK))])
    assert 25 <= len(events.all_events) <= 50
    assert 12 <= len(events.positive_events) <= 24


def test_example_is_independent_of_later_clicks(small_encoder):
    batches = []
    for log in (LOG, invert_labels(LOG, 61)):
        dataset = make_dataset(log, make_config(encoder=small_encoder))
        torch.manual_seed(0)
        batches.extend(dataset.iterate_batches(torch.tensor([60]), 1))
    assert batches[0].catalog_candidates.trend.any()
    torch.testing.assert_close(batches[0], batches[1], rtol=0, atol=0)


@pytest.mark.parametrize("max_snapshots", [7, 1000])
def test_features_are_independent_of_the_impressions_own_clicks(max_snapshots):
    expected = get_impression_features(make_table(LOG, max_snapshots=max_snapshots), 100)
    table = make_table(invert_labels(LOG, 100), max_snapshots=max_snapshots)
    assert expected.ctr_lift.any()
    torch.testing.assert_close(get_impression_features(table, 100), expected, rtol=0, atol=0)
