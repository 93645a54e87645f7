"""One store, used by several threads and processes at once."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import duckdb
import pytest

from abovefold import Article, Recommender, StoreError
from abovefold.storage.article_table import ArticleTable
from support.factories import NOW, STORIES, get_ids
from support.internals import lock_for_writing
from support.processes import run_program, wait_until_idle

WRITER_DEFINITION = """
import sys, threading, abovefold

def write(db, model, prefix, count):
    with abovefold.Recommender(db, model) as recommender:
        for index in range(int(count)):
            recommender.add_articles([abovefold.Article(f"{prefix}{index}", "Soup")])
            recommender.record("me", f"{prefix}{index}")
            recommender.top_k("me")
            if index % 10 == 0:
                recommender.forget("nobody")
"""
WRITER_PROGRAM = f"{WRITER_DEFINITION}\nwrite(*sys.argv[1:])"
LATE_WRITER_PROGRAM = f"""{WRITER_DEFINITION}
def write_after_main_thread():
    threading.main_thread().join()
    write(*sys.argv[1:])
    print("done")

threading.Thread(target=write_after_main_thread).start()
"""


def test_concurrent_processes_lose_no_writes(tmp_path, model_directory):
    db = tmp_path / "news.duckdb"
    with Recommender(db, model_directory) as recommender:
        command = [sys.executable, "-c", WRITER_PROGRAM, db, model_directory]
        writers = [subprocess.Popen([*command, prefix, "21"]) for prefix in "abc"]
        while any(writer.poll() is None for writer in writers):
            recommender.top_k("me")
            time.sleep(0.01)
        assert [writer.returncode for writer in writers] == [0, 0, 0]
        assert len(recommender.article_ids()) == 63
        assert len(recommender.history("me")) == 63


def test_concurrent_threads_lose_no_writes(recommender):
    def add_click_and_request(number):
        article_id = f"new-{number}"
        recommender.add_articles([Article(article_id, f"Story number {number}")])
        recommender.record("me", article_id)
        assert article_id not in get_ids(recommender.top_k("me", 1000))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_click_and_request, range(24)))
    assert recommender.info().store.events == 24


def test_thread_can_write_after_the_main_thread_ends(tmp_path, model_directory):
    db = tmp_path / "news.duckdb"
    assert run_program(LATE_WRITER_PROGRAM, db, model_directory, "a", "11") == "done\n"


def test_cli_and_open_recommender_see_each_others_writes(recommender, db, model_directory):
    recommender.record("me", "food-01")
    arguments = ["undo", "me", "food-01", "--db", db, "--model", model_directory]
    output = subprocess.check_output([sys.executable, "-m", "abovefold", *arguments], text=True)
    assert output.startswith("1 event ")
    assert recommender.history("me") == []


def test_external_insertions_are_loaded_incrementally(
    recommender, db, model_directory, monkeypatch
):
    read_articles_after = ArticleTable.read_articles_after

    def reject_full_read(table, sequence_number, *dimensions):
        assert sequence_number > 0, "the whole catalog was reloaded"
        return read_articles_after(table, sequence_number, *dimensions)

    recommender.search("soup")  # loads the embedding index
    new_article = Article("new", "The city opens a new school")
    with Recommender(db, model_directory) as writer:
        monkeypatch.setattr(ArticleTable, "read_articles_after", reject_full_read)
        writer.add_articles([new_article, replace(STORIES[0], title="Edited")])
        writer.record("me", "food-01", at=NOW)
        writer.mute("me", category="sports")
        assert get_ids(recommender.search(new_article.text, 1)) == ["new"]
        assert recommender.top_k("me", 1000, now=NOW) == writer.top_k("me", 1000, now=NOW)


def test_reads_wait_for_neither_embedding_nor_the_store_lock(recommender):
    result_lengths = []
    with ThreadPoolExecutor(1) as pool:

        def request_from_another_thread(*_):
            result_lengths.append(len(pool.submit(recommender.top_k, "me").result(timeout=60)))

        recommender.add_articles([Article("new", "Soup")], progress=request_from_another_thread)
        with lock_for_writing(recommender):
            request_from_another_thread()
    assert result_lengths == [10, 10]


def test_idle_store_is_released_and_reads_do_not_reopen_it(recommender, db):
    recommender.record("me", "food-01")
    wait_until_idle()
    with duckdb.connect(db, read_only=True) as connection:
        assert connection.execute("SELECT count(*) FROM events").fetchall() == [(1,)]
        assert len(recommender.top_k("me")) == 10


@pytest.mark.parametrize("holder", ["abovefold", "duckdb"])
def test_lock_timeout_is_a_recoverable_error(db, model_directory, holder):
    with (
        Recommender(db, model_directory, timeout=0.3) as waiter,
        Recommender(db, model_directory) as other,
    ):
        wait_until_idle()
        lock = lock_for_writing(other) if holder == "abovefold" else duckdb.connect(db)
        with lock, pytest.raises(StoreError, match=r"in use elsewhere after 0\.3 seconds"):
            waiter.record("me", "food-01")
        wait_until_idle()
        waiter.record("me", "food-02")
        assert get_ids(other.history("me")) == ["food-02"]


def test_store_deleted_while_open_is_not_recreated(recommender, db):
    wait_until_idle()
    db.unlink()
    with pytest.raises(StoreError, match="moved or deleted"):
        recommender.record("me", "food-01")
