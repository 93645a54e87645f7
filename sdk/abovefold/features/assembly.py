"""Feature assembly: the one path from events and article dates to the model's inputs."""

from typing import NamedTuple, Protocol

from abovefold.config import FeatureConfig
from abovefold.data.duplicate_groups import DuplicateGroups
from abovefold.data.events import EventArray
from abovefold.data.sparse_vector import SparseVector
from abovefold.features.article import compute_age_hours
from abovefold.features.history import History, build_history, count_skips
from abovefold.features.popularity import Popularity
from abovefold.utils.arrays import FloatArray, IndexArray, Int64Array


class ArticleMetadata(Protocol):
    """What features need about articles, by row: a ``Catalog``, or a click log's articles."""

    @property
    def published(self) -> Int64Array: ...

    @property
    def added(self) -> Int64Array: ...

    @property
    def duplicate_groups(self) -> DuplicateGroups: ...


class UserFeatures(NamedTuple):
    """The features that depend only on one user's events."""

    history: History
    skip_counts: SparseVector


class CandidateFeatures(NamedTuple):
    """Point-in-time features. Each is float32 of shape (candidate_count,)."""

    age_hours: FloatArray
    trend: FloatArray
    ctr_lift: FloatArray
    long_term_popularity: FloatArray
    skip_counts: FloatArray


def build_user_features(
    articles: ArticleMetadata, events: EventArray, now: int, config: FeatureConfig
) -> UserFeatures:
    """``events`` are one user's events before the request, in time order."""
    return UserFeatures(
        history=build_history(events, now, config),
        skip_counts=count_skips(events, articles.duplicate_groups, config),
    )


def build_candidate_features(
    articles: ArticleMetadata,
    rows: IndexArray,
    skip_counts: SparseVector,
    popularity: Popularity,
    now: int,
    config: FeatureConfig,
) -> CandidateFeatures:
    """Assemble the features of the candidates at ``rows`` for one request."""
    return CandidateFeatures(
        age_hours=compute_age_hours(articles.published[rows], articles.added[rows], now, config),
        trend=popularity.trend.gather(rows),
        ctr_lift=popularity.ctr_lift.gather(rows),
        long_term_popularity=popularity.long_term.gather(rows),
        skip_counts=skip_counts.gather(rows),
    )
