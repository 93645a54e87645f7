from contextlib import closing

import numpy as np
import pytest

from abovefold import Event, Mute, StoreError
from abovefold.data.article_columns import ArticleColumns
from abovefold.data.quantization import ArticleEmbeddings
from abovefold.storage.store import Store
from support.structures import make_article_vectors, make_articles


@pytest.fixture
def store():
    with closing(Store(":memory:", threads=1)) as store, store.lock():
        yield store


def insert_articles(store, count):
    """Insert articles that share the blocking key 7, and return their keys."""
    keys = list(store.allocate_sequence_numbers(count))
    columns = ArticleColumns.from_articles(make_articles(count), keys=keys, group_ids=keys, added=0)
    ones = np.ones((count, 1), np.float16)
    embeddings = ArticleEmbeddings(ones, make_article_vectors(ones), "encoder", "model")
    store.articles.upsert_articles(columns, [[7]] * count, embeddings)
    return keys


def test_nested_transactions_roll_back_together(store):
    before = store.read_metadata()
    with pytest.raises(KeyboardInterrupt), store.transaction():
        store.mutes.upsert_mutes("me", [Mute("word", "cup")])
        raise KeyboardInterrupt
    assert list(store.mutes.read_mutes()) == []
    assert store.read_metadata() == before


def test_metadata_records_each_kind_of_change(store):
    store.mutes.upsert_mutes("me", [Mute("word", "cup")])
    preference_change = store.sequence_number
    store.delete_user("me")
    deletion = store.sequence_number
    store.events.insert_events([Event("me", "0")], [1])
    metadata = store.read_metadata()
    assert metadata.last_preference_change == preference_change
    assert metadata.last_deletion == deletion
    assert 0 < preference_change < deletion < metadata.sequence_number == store.sequence_number


def test_events_are_read_incrementally(store):
    store.events.insert_events([Event("me", "0")], [1])
    sequence_number = store.sequence_number
    assert store.events.read_events_after(sequence_number) is None
    store.events.insert_events([Event("you", "0", "skip"), Event("me", "1", "like")], [1, 2])
    columns = store.events.read_events_after(sequence_number)
    assert columns.user_counts == [("me", 1), ("you", 1)]
    assert columns.article_keys.tolist() == [2, 1]
    assert columns.kinds.tolist() == [1, 3]


def test_blocking_key_matches_are_the_latest_articles(store):
    insert_articles(store, 4)
    assert store.articles.find_blocking_key_matches([7, 8], max_per_key=2) == [(7, "2"), (7, "3")]


def test_skips_do_not_keep_an_inactive_article(store):
    keys = insert_articles(store, 4)
    store.events.insert_events([Event("me", "0", "dislike"), Event("me", "1", "skip")], keys[:2])
    store.articles.soft_delete_articles(keys[:3])
    assert sorted(store.articles.delete_unreferenced_articles()) == ["1", "2"]
    assert store.events.read_events_after(0).article_keys.tolist() == keys[:1]


def test_database_errors_become_store_errors(store):
    with pytest.raises(StoreError, match="cannot use the store :memory:"):
        store.fetch_rows("FROM missing_table")
