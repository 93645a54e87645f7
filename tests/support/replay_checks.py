"""Leakage checks that apply to the model's replay and to the baselines alike.

``predict`` takes a log and returns its predictions, keyed by impression.
"""

from dataclasses import replace

from abovefold_trainer.data.synthetic import simulate_click_log
from support.factories import STORIES

LOG = simulate_click_log(STORIES, user_count=20, seed=1)


def invert_labels(impression):
    return replace(impression, is_clicked=~impression.is_clicked)


def list_predictions(predict, impressions):
    """Return comparable ``(scores, top_rows)`` for ``LOG`` with these ``impressions``."""
    predictions = predict(replace(LOG, impressions=impressions))
    return [
        (predictions[impression].scores.tolist(), predictions[impression].top_rows.tolist())
        for impression in impressions
    ]


def assert_no_future_leakage(predict):
    """Invert every label from a cutoff time on. Predictions up to that time must not change."""
    # Three impressions share the cutoff time, and must not observe each other's clicks.
    start, stop = 20, 23
    cutoff_time = LOG.impressions[start].timestamp
    original = [
        replace(impression, timestamp=cutoff_time) if start <= index < stop else impression
        for index, impression in enumerate(LOG.impressions)
    ]
    modified = original[:start] + [invert_labels(impression) for impression in original[start:]]
    original_predictions = list_predictions(predict, original)
    modified_predictions = list_predictions(predict, modified)
    assert original_predictions[:stop] == modified_predictions[:stop]
    assert original_predictions[stop:] != modified_predictions[stop:]


def assert_top_rows_are_eligible(predict):
    """Each list must be full, and hold only unclicked articles published strictly earlier."""
    predictions = predict(LOG)
    assert len(predictions) == len(LOG.impressions)
    for impression, prediction in predictions.items():
        rows = prediction.top_rows
        # Few articles are published before the first impressions.
        assert len(rows) == 10 or impression.timestamp < LOG.impressions[5].timestamp
        assert (LOG.published[rows] < impression.timestamp).all()
        assert not set(rows) & set(LOG.histories[impression.user_id])
