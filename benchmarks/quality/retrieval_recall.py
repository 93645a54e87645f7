"""Recall@10 of candidate retrieval against exact scoring, for users with 50 clicks or more.

python -m benchmarks.quality.retrieval_recall MODEL build/speed.duckdb MIND_DEV_DIRECTORY
"""

import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

import duckdb

from abovefold import Event, Recommender
from abovefold.benchmark.synthetic_store import copy_store
from abovefold.config import PipelineConfig, RetrievalConfig
from abovefold_trainer.data.loading import load_click_log

MIN_HISTORY_LENGTH = 50
HISTORY_AGE = timedelta(days=3)


def record_histories(recommender, histories, now):
    stored_ids = set(recommender.article_ids())
    for user_id, article_ids in histories.items():
        start_time = now - HISTORY_AGE - timedelta(seconds=len(article_ids))
        recommender.record_many(
            Event(user_id, article_id, at=start_time + timedelta(seconds=index))
            for index, article_id in enumerate(article_ids)
            if article_id in stored_ids
        )


def get_top_ten_ids(recommender, user_ids, now):
    results = recommender.top_k_many(user_ids, now=now, diversity=0)
    return [{result.article.id for result in results[user_id]} for user_id in user_ids]


def measure_recall(db, model_directory, histories):
    now = datetime.now(UTC)
    with Recommender(db, model_directory) as recommender:
        record_histories(recommender, histories, now)
        retrieved = get_top_ten_ids(recommender, list(histories), now)
        article_count = len(recommender.article_ids())
    exhaustive = PipelineConfig(retrieval=RetrievalConfig(candidate_count=article_count))
    with Recommender(db, model_directory, _config=exhaustive) as recommender:
        exact = get_top_ten_ids(recommender, list(histories), now)
    pairs = zip(exact, retrieved, strict=True)
    return mean(len(expected & actual) / 10 for expected, actual in pairs)


def main(model_directory, store_path, log_directory):
    click_log = load_click_log(log_directory)
    histories = {
        user_id: [click_log.articles[row].id for row in rows]
        for user_id, rows in click_log.histories.items()
        if len(rows) >= MIN_HISTORY_LENGTH
    }
    print(f"{len(histories)} users")
    with tempfile.TemporaryDirectory() as directory:
        db = Path(directory, "news.duckdb")
        copy_store(Path(store_path), db)
        print(f"dated: {measure_recall(db, model_directory, histories):.1%}")
        with duckdb.connect(db) as connection:
            connection.execute("UPDATE articles SET published = NULL; DELETE FROM events")
        print(f"undated: {measure_recall(db, model_directory, histories):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
