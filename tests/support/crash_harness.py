"""Kill a process at random times while it writes, and verify the store after each kill.

python tests/support/crash_harness.py KILL_COUNT
"""

import logging
import multiprocessing
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

from abovefold import Article, Event, Recommender, sample
from abovefold.services import reindexing
from abovefold.storage import schema
from abovefold.storage.store import Store

MAX_KILL_DELAY_BY_PHASE = {
    "add": 0.1,
    "record": 0.1,
    "migrate": 0.4,
    "compact": 0.4,
    "reindex": 0.4,
}
PHASES = tuple(MAX_KILL_DELAY_BY_PHASE)
BATCH_SIZE = 7
EXTRA_MIGRATION_COUNT = 40
EVENT_TIME = datetime(2020, 1, 1, tzinfo=UTC)
ARTICLE_IDS = [article.id for article in sample.stories()]


@contextmanager
def append_migrations(migration_count):
    """Each of these migrations fails if all or part of it has already been applied."""
    migrations = [
        f"CREATE TABLE extra{index} AS FROM events; "
        f"ALTER TABLE articles ADD extra{index} INT DEFAULT 1;"
        for index in range(migration_count)
    ]
    with patch.multiple(
        schema,
        MIGRATIONS=(*schema.MIGRATIONS, *migrations),
        FORMAT_VERSION=schema.FORMAT_VERSION + migration_count,
    ):
        yield


def run_writer(phase, round_index, db, models, pipe):
    """Write until killed, and send each batch's name through ``pipe`` once its write returns."""
    logging.disable()
    reindexing.BATCH_SIZE = 64
    pipe.send("ready")
    for step in range(1, EXTRA_MIGRATION_COUNT):
        if phase == "migrate":
            with append_migrations(step):
                Recommender(db, models[0]).close()
        elif phase == "reindex":
            Recommender(db, models[step % 2]).close()

    recommender = Recommender(db, models[0])
    for step in count():
        batch_name = f"{round_index}/{step}"
        if phase == "add":
            recommender.add_articles(
                Article(f"{batch_name} {index}", f"Story {index}") for index in range(BATCH_SIZE)
            )
        else:
            recommender.record_many(
                Event(batch_name, article_id, at=EVENT_TIME)
                for article_id in ARTICLE_IDS[:BATCH_SIZE]
            )
        pipe.send(batch_name)
        if phase == "compact":
            recommender.record("erased", ARTICLE_IDS[0])
            recommender.forget("erased")
            recommender.close()
            recommender = Recommender(db, models[0])


def kill_writer(phase, round_index, db, models, rng):
    """Start a writer, kill it, and return the names of the batches that it acknowledged."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["abovefold", __name__])
    receiver, sender = context.Pipe(duplex=False)
    writer = context.Process(target=run_writer, args=(phase, round_index, db, models, sender))
    writer.start()
    sender.close()
    assert receiver.recv() == "ready"
    acknowledged = set()
    if phase not in ("migrate", "reindex"):
        acknowledged.add(receiver.recv())
    time.sleep(rng.uniform(0, MAX_KILL_DELAY_BY_PHASE[phase]))
    assert writer.is_alive(), phase
    writer.kill()
    writer.join()
    with suppress(EOFError), receiver:
        while True:
            acknowledged.add(receiver.recv())
    return acknowledged


def read_batch_sizes(db):
    """Return the number of stored articles or events in each batch, by name."""
    with closing(Store(db, threads=1)) as store, store.lock():
        rows = store.fetch_rows("""
            SELECT split_part(id, ' ', 1) FROM articles WHERE '/' IN id
            UNION ALL SELECT user_id FROM events WHERE '/' IN user_id
        """)
    return Counter(batch_name for (batch_name,) in rows)


def get_reference_scores(recommender):
    """Return results that change if any vector is from the other model."""
    return recommender.rank("me", ARTICLE_IDS, now=EVENT_TIME + timedelta(days=400))


def run_crash_test(directory, models, kill_count, seed=0):
    """Verify the store after each of ``kill_count`` kills. Return the acknowledged batch count."""
    main_db = directory / "news.duckdb"
    with Recommender(main_db, models[0]) as recommender:
        recommender.add_articles(sample.stories())
        recommender.record("me", ARTICLE_IDS[0], at=EVENT_TIME)
        expected_scores = get_reference_scores(recommender)

    rng = random.Random(seed)
    acknowledged = set()
    for round_index in range(kill_count):
        phase = PHASES[round_index % len(PHASES)]
        db = main_db
        migration_count = 0
        if phase == "migrate":  # on a copy, since the other phases could not open the result
            db = Path(shutil.copy(main_db, tempfile.mkdtemp(dir=directory)))
            migration_count = EXTRA_MIGRATION_COUNT
        acknowledged |= kill_writer(phase, round_index, db, models, rng)

        with append_migrations(migration_count):
            with Recommender(db, models[0]) as recommender:
                assert get_reference_scores(recommender) == expected_scores, phase
            batch_sizes = read_batch_sizes(db)
        assert acknowledged <= batch_sizes.keys(), (phase, acknowledged - batch_sizes.keys())
        assert set(batch_sizes.values()) == {BATCH_SIZE}, phase
        if db != main_db:
            shutil.rmtree(db.parent)
    return len(acknowledged)


def main(kill_count):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from support.tiny_model import write_model

    logging.disable()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        models = [write_model(directory, seed) for seed in (0, 1)]
        batch_count = run_crash_test(directory, models, kill_count)
    print(f"{kill_count} kills; all {batch_count:,} acknowledged batches are present and complete")


if __name__ == "__main__":
    main(int(sys.argv[1]))
