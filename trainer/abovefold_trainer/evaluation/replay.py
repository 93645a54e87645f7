"""Point-in-time replay of a click log through a ``Recommender``."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import batched, groupby

import numpy as np
from numpy.typing import NDArray

from abovefold import Event, Recommender
from abovefold.data.events import EventArray
from abovefold.types import EVENT_KINDS, ProgressCallback
from abovefold.utils.arrays import FloatArray, IndexArray
from abovefold.utils.timestamps import to_datetime
from abovefold_trainer.data.click_log import ClickLog, Impression

TOP_K = 10

_WRITE_BATCH_SIZE = 5000  # histories or impressions per transaction

type Scores = NDArray[np.floating]
type _EventsByUser = list[tuple[str, EventArray]]


@dataclass(frozen=True)
class Prediction:
    """A ranker's output for one impression."""

    scores: Scores  # parallel to the impression's ``item_rows``
    top_rows: IndexArray  # up to ``TOP_K`` of all the articles that were published strictly earlier


type Predictions = dict[Impression, Prediction]


def group_by_timestamp(impressions: Iterable[Impression]) -> Iterator[list[Impression]]:
    """Yield runs of simultaneous impressions, which must not observe each other's clicks."""
    for _, group in groupby(impressions, lambda impression: impression.timestamp):
        yield list(group)


class Replay:
    """Adds a log's articles and events to a recommender, and requests predictions.

    Events are recorded in bulk. Each request passes a ``now`` just before its impression, so the
    recommender ignores that impression's events and all later ones.

    Args:
        log: The log to replay.
        recommender: An empty recommender.
        progress: Called with ``(done, total)`` as the articles are embedded.
        embeddings: The result of ``recommender.encode`` for the articles, if it is known.

    Attributes:
        embeddings: The articles' text embeddings, of shape (len(log.articles), embedding_dim).
    """

    def __init__(
        self,
        log: ClickLog,
        recommender: Recommender,
        progress: ProgressCallback | None = None,
        *,
        embeddings: FloatArray | None = None,
    ) -> None:
        self._log = log
        self._recommender = recommender
        self._article_ids = [article.id for article in log.articles]
        self._row_by_id = {article_id: row for row, article_id in enumerate(self._article_ids)}
        articles = [
            replace(article, published=to_datetime(timestamp))
            for article, timestamp in zip(log.articles, log.published.tolist(), strict=True)
        ]
        if embeddings is None:
            texts = [article.text for article in articles]
            embeddings = recommender.encode(texts, progress=progress)
        self.embeddings = embeddings
        recommender._add_embedded_articles(articles, embeddings)

    def run_single_user(self, progress: ProgressCallback | None = None) -> Predictions:
        """Replay each user with no other user's events in the store. It leaves no events."""
        return self._predict_impressions(self.iterate_single_user(), progress)

    def run_multi_user(self, progress: ProgressCallback | None = None) -> Predictions:
        """Replay all users in one store. It leaves their events in the store."""
        log = self._log
        for user_ids in batched(log.histories, _WRITE_BATCH_SIZE, strict=False):
            self._record_events(self._get_history_events(user_ids))
        for impressions in batched(log.impressions, _WRITE_BATCH_SIZE, strict=False):
            self._record_events(self._get_impression_events(impressions))
        return self._predict_impressions(log.impressions, progress)

    def iterate_single_user(self) -> Iterator[Impression]:
        """Yield every impression, while the store has only the events of its user."""
        # Sorted by id, so that DuckDB can skip the row groups of the users already erased.
        for user_id in sorted(self._log.impression_indices_by_user):
            impressions = self._log.get_user_impressions(user_id)
            if impressions:
                history_events = self._get_history_events([user_id])
                # No request follows the last impression, so its events are not needed.
                self._record_events(history_events + self._get_impression_events(impressions[:-1]))
                yield from impressions
                self._recommender.forget(user_id)

    def score_rows(self, impression: Impression, rows: IndexArray) -> Scores:
        """Return the ``rank`` score of each of ``rows``, just before ``impression``."""
        article_ids = [self._article_ids[row] for row in rows.tolist()]
        now = _get_request_time(impression)
        ranked = self._recommender.rank(impression.user_id, article_ids, now=now)
        score_by_id = {result.article.id: result.score for result in ranked}
        return np.array([score_by_id[article_id] for article_id in article_ids])

    def _predict_impressions(
        self, impressions: Iterable[Impression], progress: ProgressCallback | None
    ) -> Predictions:
        predictions = {}
        for impression in impressions:
            predictions[impression] = self._predict_impression(impression)
            if progress:
                progress(len(predictions), len(self._log.impressions))
        return predictions

    def _predict_impression(self, impression: Impression) -> Prediction:
        item_rows = impression.item_rows
        # One item has only one order, so its score is irrelevant.
        scores = (
            self.score_rows(impression, item_rows)
            if len(item_rows) > 1
            else np.zeros(len(item_rows))
        )
        now = _get_request_time(impression)
        results = self._recommender.top_k(impression.user_id, TOP_K, now=now)
        top_rows = np.array([self._row_by_id[result.article.id] for result in results], np.intp)
        return Prediction(scores, top_rows)

    def _get_history_events(self, user_ids: Iterable[str]) -> _EventsByUser:
        return [(user_id, self._log.get_history_events(user_id)) for user_id in user_ids]

    def _get_impression_events(self, impressions: Iterable[Impression]) -> _EventsByUser:
        if not self._log.has_labels:
            return []
        return [(impression.user_id, impression.to_events()) for impression in impressions]

    def _record_events(self, events_by_user: _EventsByUser) -> None:
        self._recommender.record_many(
            Event(user_id, self._article_ids[row], EVENT_KINDS[kind], to_datetime(timestamp))
            for user_id, events in events_by_user
            for timestamp, row, kind in events[["timestamp", "article_row", "kind"]].tolist()
        )


def _get_request_time(impression: Impression) -> datetime:
    """One microsecond earlier, which also hides the articles that ``impression`` shows first."""
    return to_datetime(impression.timestamp - 1)
