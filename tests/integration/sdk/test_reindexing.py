"""Opening a store with another model."""

from contextlib import closing

import pytest

from abovefold import Article, Recommender, StoreError
from abovefold.services import reindexing
from abovefold.storage.store import Store
from support.factories import NOW, STORIES, copy_modified_model, get_scores

INTERESTS = ["school"]


def add_user_data(recommender, interests=INTERESTS):
    recommender.record("me", "sports-01", at=NOW)
    recommender.set_interests("me", interests)


def assert_equals_new_store(recommender, model_directory, interests=INTERESTS):
    with Recommender(":memory:", model_directory) as reference:
        reference.add_articles(STORIES)
        add_user_data(reference, interests)
        expected = get_scores(reference.top_k("me", now=NOW))
    assert get_scores(recommender.top_k("me", now=NOW)) == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def populated_db(db, model_directory):
    with Recommender(db, model_directory) as recommender:
        add_user_data(recommender)
    return db


def test_new_encoder_embeds_everything_again(populated_db, tiny_models, encoder_spy):
    with Recommender(populated_db, tiny_models[1]) as recommender:
        article_texts, interest_texts = encoder_spy.batches
        assert sorted(article_texts) == sorted(article.text for article in STORIES)
        assert INTERESTS[0] in interest_texts[0]
        assert_equals_new_store(recommender, tiny_models[1])


def test_same_encoder_reuses_the_embeddings(
    populated_db, model_directory, tiny_models, tmp_path, encoder_spy
):
    other_graph = (tiny_models[1] / "article.onnx").read_bytes()
    other_model = copy_modified_model(
        model_directory, tmp_path / "other", "article.onnx", lambda _: other_graph
    )
    with Recommender(populated_db, other_model) as recommender:
        assert encoder_spy.batches == []
        assert_equals_new_store(recommender, other_model)


def test_interrupted_reindexing_resumes(db, tiny_models, encoder_spy, monkeypatch):
    def interrupt_second_batch():
        if len(encoder_spy.batches) == 2:
            raise KeyboardInterrupt

    encoder_spy.callback = interrupt_second_batch
    monkeypatch.setattr(reindexing, "BATCH_SIZE", 100)
    with pytest.raises(KeyboardInterrupt):
        Recommender(db, tiny_models[1])
    with Recommender(db, tiny_models[1]) as recommender:
        assert recommender.article_ids() == [article.id for article in STORIES]
    assert [len(batch) for batch in encoder_spy.batches] == [100, 60, 60]


def test_store_is_unlocked_while_the_encoder_runs(populated_db, tiny_models, encoder_spy):
    def lock_from_another_connection():
        with closing(Store(populated_db, threads=1, timeout=10)) as store, store.lock():
            pass

    encoder_spy.callback = lock_from_another_connection
    Recommender(populated_db, tiny_models[1]).close()
    assert len(encoder_spy.batches) == 2  # the articles, then the interests


def test_previous_model_cannot_use_or_reclaim_the_store(recommender, db, tiny_models):
    with Recommender(db, tiny_models[1]):
        with pytest.raises(StoreError, match="another model"):
            recommender.top_k("me")
        with pytest.raises(StoreError, match="another model"):
            recommender.add_articles([Article("a", "Soup")])


def test_reindexing_stops_if_another_model_claims_the_store(db, tiny_models, encoder_spy):
    encoder_spy.callback = lambda: Recommender(db, tiny_models[0]).close()
    with pytest.raises(StoreError, match="another model"):
        Recommender(db, tiny_models[1])


def test_interests_that_change_during_embedding_are_embedded_again(
    populated_db, tiny_models, encoder_spy
):
    """The first model reclaims the store and writes; then the second one claims it again."""
    new_interests = ["city"]

    def interrupt_at_interests():
        if len(encoder_spy.batches[-1]) < len(STORIES):
            encoder_spy.callback = lambda: None
            raise KeyboardInterrupt

    def replace_interests_once():
        if len(encoder_spy.batches) != 2:  # the first batch has the articles
            return
        with Recommender(populated_db, tiny_models[0]) as recommender:
            recommender.set_interests("me", new_interests)
        encoder_spy.callback = interrupt_at_interests
        with pytest.raises(KeyboardInterrupt):
            Recommender(populated_db, tiny_models[1])

    encoder_spy.callback = replace_interests_once
    with Recommender(populated_db, tiny_models[1]) as recommender:
        assert_equals_new_store(recommender, tiny_models[1], new_interests)


def test_vectors_that_another_model_wrote_meanwhile_are_recomputed(
    populated_db, tiny_models, encoder_spy
):
    """While interests are embedded, the first model reindexes and the second claims the store."""

    def interrupt():
        raise KeyboardInterrupt

    def switch_models_once():
        if len(encoder_spy.batches) != 2:  # the first batch has the articles
            return
        Recommender(populated_db, tiny_models[0]).close()
        encoder_spy.callback = interrupt
        with pytest.raises(KeyboardInterrupt):
            Recommender(populated_db, tiny_models[1])
        encoder_spy.callback = lambda: None

    encoder_spy.callback = switch_models_once
    with Recommender(populated_db, tiny_models[1]) as recommender:
        assert_equals_new_store(recommender, tiny_models[1])
