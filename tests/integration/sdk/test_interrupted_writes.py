"""An interrupted write is applied completely or not at all, in both the store and the cache."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from abovefold import Article, Event, Recommender
from abovefold.storage.database import Database
from support.factories import NOW, STORIES, get_ids

ARTICLES = [replace(article, published=NOW) for article in STORIES[:12]]
REMOVED_ID = ARTICLES[0].id  # only the user's click keeps it in the store
ACTIVE_ID = ARTICLES[1].id
NEW_ARTICLE = Article("new", "The city opens a new school", published=NOW)

WRITES = {
    "add_articles": lambda r, _: r.add_articles([NEW_ARTICLE, replace(ARTICLES[1], title="New")]),
    "remove_articles": lambda r, _: r.remove_articles([ACTIVE_ID]),
    "record": lambda r, _: r.record("me", ACTIVE_ID, at=NOW),
    "undo": lambda r, _: r.undo("me", REMOVED_ID),
    "mute": lambda r, _: r.mute("me", word="CUP", source="Wire"),
    "unmute": lambda r, _: r.unmute("me", word="cup"),
    "set_interests": lambda r, _: r.set_interests("me", ["school"]),
    "forget": lambda r, _: r.forget("me"),
    "import_reader": lambda r, export_path: r.import_reader(export_path),
}


@pytest.fixture(scope="module")
def initial_directory(tmp_path_factory, model_directory):
    """It contains the store before each write, and an export with other data of the same user."""
    directory = tmp_path_factory.mktemp("initial")
    with Recommender(directory / "news.duckdb", model_directory) as recommender:
        recommender.add_articles(ARTICLES)
        recommender.record_many(
            [Event("me", REMOVED_ID, at=NOW), Event("me", ACTIVE_ID, "skip", NOW)]
        )
        recommender.remove_articles([REMOVED_ID])
        recommender.mute("me", word="cup")
        recommender.set_interests("me", ["city"])
    with Recommender(":memory:", model_directory) as recommender:
        recommender.add_articles([NEW_ARTICLE])
        recommender.record("me", NEW_ARTICLE.id, at=NOW)
        recommender.mute("me", source="Wire")
        recommender.set_interests("me", ["school"])
        recommender.export_reader("me", directory / "me.jsonl")
    return directory


def read_state(recommender):
    return {
        "article_ids": recommender.article_ids(),
        "history": recommender.history("me"),
        "mutes": recommender.mutes("me"),
        "interests": recommender.interests("me"),
        "top_k": recommender.top_k("me", 100, now=NOW),
        "search": get_ids(recommender.search("a new school", 100, now=NOW)),
    }


@contextmanager
def trace_writes(interrupt_index=None):
    """Yield the executed write statements. Interrupt after the one at ``interrupt_index``."""
    execute_write = Database.execute_write
    statements = []

    def execute_and_trace(database, sql, parameters=None):
        execute_write(database, sql, parameters)
        statements.append(sql)
        if len(statements) - 1 == interrupt_index:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "execute_write", execute_and_trace)
        yield statements


@pytest.mark.parametrize("write_name", WRITES)
def test_interrupt_after_each_statement(initial_directory, model_directory, tmp_path, write_name):
    def copy_store(name):
        return shutil.copy(initial_directory / "news.duckdb", tmp_path / name)

    def write(recommender):
        WRITES[write_name](recommender, initial_directory / "me.jsonl")

    with Recommender(copy_store("uninterrupted"), model_directory) as recommender:
        state_before = read_state(recommender)
        with trace_writes() as statements:
            write(recommender)
        state_after = read_state(recommender)
    assert state_after != state_before

    # The last statement commits, so that interrupt falls before the cache's update.
    expected_states = [*[state_before] * (len(statements) - 1), state_after]
    db = copy_store("interrupted")
    with Recommender(db, model_directory) as recommender:
        read_state(recommender)  # loads the embedding index
        for index, expected_state in enumerate(expected_states):
            with trace_writes(interrupt_index=index), pytest.raises(KeyboardInterrupt):
                write(recommender)
            assert read_state(recommender) == expected_state, statements[index]
    with Recommender(db, model_directory) as recommender:
        assert read_state(recommender) == state_after


def test_interrupt_inside_the_cache_update(recommender, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("abovefold.data.catalog.grow_array", interrupt)
        recommender.add_articles([NEW_ARTICLE])
    assert recommender.article_ids() == [article.id for article in (*STORIES, NEW_ARTICLE)]
    assert recommender.add_articles([NEW_ARTICLE]).skipped == 1
    assert recommender.info().store.articles == len(STORIES) + 1


def test_interrupt_during_embedding(empty_recommender):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        empty_recommender.add_articles(ARTICLES, progress=interrupt)
    assert empty_recommender.add_articles(ARTICLES).added == len(ARTICLES)
