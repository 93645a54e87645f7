"""Query hydration: from a user id to that user's features and profile."""

from abovefold.config import FeatureConfig
from abovefold.data.snapshot import Snapshot
from abovefold.features.assembly import build_user_features
from abovefold.features.user_profile import build_user_profile
from abovefold.pipeline.types import Query
from abovefold.utils.timestamps import QueryTime


def hydrate_query(
    snapshot: Snapshot, user_id: str, time: QueryTime, config: FeatureConfig
) -> Query:
    events = snapshot.events.get_user_events(user_id, end_time=time.cutoff_time)
    interests = snapshot.preferences.get_interests(user_id)
    features = build_user_features(snapshot.catalog, events, time.now, config)
    history_vectors = snapshot.catalog.get_vectors(features.history.rows)
    profile = build_user_profile(features.history, history_vectors, interests, config)
    return Query(user_id, time.now, events, interests, features, profile)
