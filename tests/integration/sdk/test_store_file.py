"""Opening, reopening and migrating a store's file."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone

import duckdb
import pytest

from abovefold import Article, Event, Recommender, StoreError
from abovefold.storage import schema
from abovefold.storage.database_file import STORAGE_VERSION
from abovefold.types import EVENT_KINDS
from support.factories import NOW, STORIES

CORRUPTIONS = {
    "truncated header": lambda data: data[:100],
    "truncated blocks": lambda data: data[: len(data) // 2],
    "zeroed header": lambda data: bytes(4096) + data[4096:],
    "flipped bits": lambda data: data[:12288] + bytes(byte ^ 1 for byte in data[12288:]),
}


def write_unrelated_database(path):
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE unrelated AS SELECT 1 AS x")


def write_csv(path):
    path.write_text("id,title\n1,Soup\n")


def test_reopened_store_gives_the_same_results(db, model_directory, encoder_spy):
    published = datetime(2026, 6, 1, 9, 30, 0, 123456, timezone(timedelta(hours=5)))
    unusual = Article(
        "007", "'); DROP TABLE x; \0 日本語 🙂", source="", url="u", published=published
    )
    with Recommender(db, model_directory) as recommender:
        recommender.add_articles([unusual, replace(STORIES[3], title="Changed")])
        recommender.record_many(
            Event(user_id, article.id, EVENT_KINDS[index % 4], NOW - timedelta(hours=index % 7))
            for user_id in ("me", "Me", "é")
            for index, article in enumerate(STORIES[len(user_id) :: 9])
        )
        before = recommender.top_k("me", 1000, now=NOW)
    assert unusual in [result.article for result in before]
    encoder_spy.batches.clear()
    with Recommender(db, model_directory) as recommender:
        assert recommender.top_k("me", 1000, now=NOW) == before
    assert encoder_spy.batches == []


def test_use_after_close_is_an_error(recommender):
    recommender.close()
    with pytest.raises(StoreError, match="closed"):
        recommender.top_k("me")


@pytest.mark.parametrize("filename", ["unrelated.duckdb", "unrelated.csv"])
@pytest.mark.parametrize("write_file", [write_unrelated_database, write_csv])
def test_unrelated_file_is_rejected_unchanged(tmp_path, model_directory, filename, write_file):
    path = tmp_path / filename
    write_file(path)
    content = path.read_bytes()
    with pytest.raises(StoreError, match=filename):
        Recommender(path, model_directory)
    assert path.read_bytes() == content


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_store_is_rejected_unchanged(db, model_directory, corruption):
    content = CORRUPTIONS[corruption](db.read_bytes())
    db.write_bytes(content)
    with pytest.raises(StoreError, match=r"news\.duckdb"):
        Recommender(db, model_directory)
    assert db.read_bytes() == content


def test_write_ahead_log_without_its_store_is_kept(tmp_path, model_directory):
    wal_path = tmp_path / "news.duckdb.wal"
    wal_path.write_text("clicks")
    with pytest.raises(StoreError, match="its log"):
        Recommender(tmp_path / "news.duckdb", model_directory)
    assert wal_path.read_text() == "clicks"


def test_newer_store_format_is_rejected(db, model_directory):
    with duckdb.connect(db) as connection:
        connection.execute("UPDATE abovefold SET format = 99")
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        Recommender(db, model_directory)


def test_failed_migration_changes_nothing(db, model_directory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "DELETE FROM articles; FROM x;"))
        patch.setattr(schema, "FORMAT_VERSION", schema.FORMAT_VERSION + 1)
        with pytest.raises(StoreError):
            Recommender(db, model_directory)
    with Recommender(db, model_directory) as recommender:
        assert len(recommender.article_ids()) == len(STORIES)


def test_compaction_keeps_the_storage_version(recommender, db):
    recommender.forget("me")
    recommender.close()
    with duckdb.connect(db, read_only=True) as connection:
        query = "SELECT tags FROM duckdb_databases() WHERE path NOT NULL"
        [(tags,)] = connection.execute(query).fetchall()
    assert tags["storage_version"].startswith(STORAGE_VERSION)
