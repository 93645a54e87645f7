"""Builders of the SDK's in-memory structures from small literal values, for unit tests."""

import numpy as np

from abovefold import Article
from abovefold.config import FeatureConfig
from abovefold.data.article_columns import ArticleColumns
from abovefold.data.catalog import Catalog
from abovefold.data.events import EventIndex, make_events
from abovefold.data.preferences import Preferences
from abovefold.data.quantization import ArticleVectors, quantize_rows
from abovefold.data.snapshot import Snapshot
from abovefold.features.assembly import CandidateFeatures
from abovefold.model.scorer import CandidateInputs
from abovefold.pipeline.eligibility import build_eligibility
from abovefold.pipeline.filters import Filters, apply_filters
from abovefold.pipeline.hydration import hydrate_query
from abovefold.pipeline.keyword_filter import KeywordFilterCache
from abovefold.pipeline.types import Candidates
from abovefold.utils.arrays import normalize_rows
from abovefold.utils.timestamps import QueryTime, to_timestamp
from support.factories import NOW

NOW_TIMESTAMP = to_timestamp(NOW)
QUERY_TIME = QueryTime.from_datetime(NOW)


def make_rows(*rows):
    return np.array(rows, np.intp)


def make_floats(values):
    return np.array(values, np.float32)


def make_unit_vectors(count, vector_dim, seed=0):
    rng = np.random.default_rng(seed)
    return normalize_rows(rng.standard_normal((count, vector_dim), np.float32))


def make_article_vectors(vectors):
    quantized, scales = quantize_rows(make_floats(vectors))
    return ArticleVectors(quantized, scales, np.zeros((len(scales), 1), np.float32))


def make_articles(count, **values_by_field):
    """Return articles with ids ``"0"``, ``"1"``, ... Each keyword has one value per article."""
    articles = []
    for row in range(count):
        fields = {name: values[row] for name, values in values_by_field.items()}
        articles.append(Article(str(row), **({"title": "Title"} | fields)))
    return articles


def make_catalog(articles, *, vectors=None, group_ids=None, added=NOW_TIMESTAMP):
    """Return a catalog in which row ``i`` has ``articles[i]`` and the key ``i + 1``."""
    keys = np.arange(1, len(articles) + 1)
    if vectors is None:
        vectors = np.ones((len(articles), 1))
    if group_ids is None:
        group_ids = keys
    columns = ArticleColumns.from_articles(articles, keys=keys, group_ids=group_ids, added=added)
    catalog = Catalog(vector_dim=np.shape(vectors)[1], item_feature_count=1)
    catalog.upsert_articles(columns, make_article_vectors(vectors))
    return catalog


def make_event_array(events):
    """``events`` are tuples of a timestamp, an article row and a kind code."""
    timestamps, rows, kinds = np.array(list(events), np.int64).reshape(-1, 3).T
    return make_events(timestamp=timestamps, article_row=rows, kind=kinds)


def to_event_tuples(event_array):
    """Invert ``make_event_array``."""
    return event_array[["timestamp", "article_row", "kind"]].tolist()


def make_event_index(events_by_user):
    index = EventIndex()
    index.add_events(
        (user_id, make_event_array(events)) for user_id, events in events_by_user.items()
    )
    return index


def make_query(catalog, events=(), *, interests=None, time=QUERY_TIME):
    """Hydrate the query of a user who has ``events`` and declared ``interests``."""
    preferences = Preferences()
    if interests:
        preferences.set_interests("me", interests)
    snapshot = Snapshot(catalog, make_event_index({"me": events}), preferences)
    return hydrate_query(snapshot, "me", time, FeatureConfig())


def make_eligibility(catalog, mutes=(), **filter_arguments):
    filter_masks = apply_filters(catalog, Filters.from_arguments(filter_arguments), QUERY_TIME)
    return build_eligibility(catalog, filter_masks, mutes, KeywordFilterCache())


def make_candidates(catalog, scores, **features):
    """Return the catalog's first rows with ``scores``. Unspecified features are zero."""
    rows = np.arange(len(scores))
    zeros = np.zeros(len(scores))
    columns = {name: make_floats(features.get(name, zeros)) for name in CandidateFeatures._fields}
    inputs = CandidateInputs(
        catalog.get_vectors(rows), catalog.item_features[rows], CandidateFeatures(**columns)
    )
    return Candidates(rows, inputs, make_floats(scores))
