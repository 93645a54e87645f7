from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from abovefold import AddResult, Article
from abovefold.components import open_components
from abovefold.config import PipelineConfig
from abovefold.services import ingestion
from support.factories import NOW
from support.structures import QUERY_TIME, make_articles


@pytest.fixture
def components(tiny_models):
    components = open_components(
        ":memory:", tiny_models[0], device="cpu", threads=1, timeout=0, config=PipelineConfig()
    )
    with closing(components.repository):
        yield components


def add_articles(components, articles, progress=None):
    return ingestion.add_articles(components.repository, components.embedder, articles, progress)


def read_catalog(components):
    with components.repository.read_snapshot() as snapshot:
        return snapshot.catalog


def test_update_keeps_the_key_and_insertion_time(components):
    article = Article("a", "Draft")
    add_articles(components, [article, Article("b", "Other")])
    before = read_catalog(components).added[:2].tolist()
    assert add_articles(components, [replace(article, title="Final")]) == AddResult(0, 1, 0)
    catalog = read_catalog(components)
    assert catalog.get_active_ids() == ["a", "b"]
    assert catalog.added[:2].tolist() == before


def test_article_added_during_embedding_counts_as_updated(components):
    def add_concurrently(done, total):
        add_articles(components, [Article("a", "Draft")])

    assert add_articles(components, [Article("a", "Final")], add_concurrently) == AddResult(0, 1, 0)
    catalog = read_catalog(components)
    assert len(catalog) == 1
    assert catalog.get_article(0).title == "Final"


def test_pruning_keeps_an_article_of_exactly_the_maximum_age(components):
    max_age = timedelta(days=1)
    dates = [NOW - max_age - timedelta(microseconds=1), NOW - max_age, NOW]
    add_articles(components, make_articles(3, published=dates))
    assert ingestion.prune_articles(components.repository, max_age, QUERY_TIME) == 1
    assert ingestion.prune_articles(components.repository, max_age, QUERY_TIME) == 0
    assert read_catalog(components).get_active_ids() == ["1", "2"]


def test_deleted_rows_are_reclaimed_above_a_quarter_of_the_catalog(components):
    add_articles(components, make_articles(8))
    assert ingestion.remove_articles(components.repository, ["0", "0", "1", "unknown"]) == 2
    assert len(read_catalog(components)) == 8
    ingestion.remove_articles(components.repository, ["2"])
    assert len(read_catalog(components)) == 5
