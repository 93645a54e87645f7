"""The latency of every public call, on synthetic stores of several sizes.

python -m benchmarks.performance.api_latency MODEL 100 50000 500000

Each store has one user for every ten articles, and 100 events for each user.
"""

import io
import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

import duckdb
from reader import make_reader

from abovefold import Event, Recommender, rpc, sample
from abovefold.benchmark.runner import measure_cold_start
from abovefold.benchmark.synthetic_store import generate_store
from abovefold.model.artifact import ModelArtifact
from abovefold.reader_plugin import ReaderPlugin
from benchmarks.support.timing import measure_median_seconds, measure_seconds

PLUGIN_ENTRY_COUNT = 2000
FEED_URL = "https://example.org/feed"


def generate_store_with_events(db, model_directory, article_count):
    generate_store(db, ModelArtifact(model_directory), article_count)
    with duckdb.connect(db) as connection:
        connection.execute(f"""
            INSERT INTO events
            SELECT 'r' || hash(n, 1) % {article_count // 10}, number,
                CASE WHEN hash(n, 2) % 4 = 0 THEN 'click' ELSE 'skip' END,
                published + to_seconds(n % 1000), 1
            FROM (SELECT unnest(range(10)) + 10 * number AS n, * FROM articles) ORDER BY published
        """)


def generate_read_cases(recommender, user_ids):
    """Yield a name, a function and a repeat count for each call that does not write."""
    article_ids = recommender.article_ids()
    recommender.record_many(Event("me", id_) for id_ in article_ids[:: len(article_ids) // 50])
    recommender.record_many(
        Event("frequent", article_ids[index * 7919 % (len(article_ids) // 2)])
        for index in range(10_000)
    )
    for word in ["the city", *(f"word{index}" for index in range(1, 1000))]:
        recommender.mute("muting", word=word)
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "top_k", "params": ["me"]}).encode()
    server = rpc.Server(recommender, io.BytesIO())
    top_k = recommender.top_k

    yield "top_k", lambda: top_k("me"), 100
    yield "top_k, with reasons", lambda: top_k("me", explain=True), 20
    yield "top_k, filtered", lambda: top_k("me", category="food", max_age=timedelta(days=9)), 50
    yield "top_k, 1,000 mutes", lambda: top_k("muting"), 50
    yield "top_k, 10,000 clicks", lambda: top_k("frequent"), 50
    yield "top_k for up to 100 users, in a loop", lambda: list(map(top_k, user_ids)), 5
    yield "top_k_many for the same", lambda: recommender.top_k_many(user_ids), 5
    yield "top_k as JSON-RPC", lambda: server.serve(io.BytesIO(request)), 100
    yield "rank of 50", lambda: recommender.rank("me", article_ids[-50:]), 50
    yield "search", lambda: recommender.search("a new telescope"), 20
    yield "similar", lambda: recommender.similar(article_ids[0]), 20
    yield "history of 10,000", lambda: recommender.history("frequent"), 3


def generate_write_cases(recommender, user_ids, export_path):
    """As `generate_read_cases`. Each case depends on the store that the previous ones leave."""
    article_ids = recommender.article_ids()
    templates = sample.stories()[:20]
    unique_numbers = count()
    recorded_ids = iter(article_ids)
    retained_days = count(29, -1)

    def record_click():
        recommender.record("me", article_ids[next(unique_numbers) % len(article_ids)])

    def add_articles():
        recommender.add_articles(replace(a, id=f"new {next(unique_numbers)}") for a in templates)

    def import_and_recommend():
        recommender.import_reader(export_path, user_id=f"imported {next(unique_numbers)}")
        recommender.top_k("me")

    yield "record", record_click, 50
    yield "undo", lambda: recommender.undo("me", next(recorded_ids)), 5
    yield "mute", lambda: recommender.mute("me", word=f"w{next(unique_numbers)}"), 10
    yield "set_interests", lambda: recommender.set_interests("me", ["tea", "sailing"]), 5
    yield "add_articles of 20", add_articles, 5
    yield "export_reader", lambda: recommender.export_reader("r0", export_path), 3
    yield "import_reader", import_and_recommend, 2
    yield "forget", lambda: recommender.forget(user_ids.pop()), 8
    yield "prune of a day", lambda: recommender.prune(timedelta(days=next(retained_days))), 3
    plugin = ReaderPlugin(recommender, "subscriber")
    with make_reader(":memory:", plugins=[plugin]) as reader:
        reader.add_feed(FEED_URL)
        for index in range(PLUGIN_ENTRY_COUNT):
            entry = {"feed_url": FEED_URL, "id": str(index), "title": f"Note {index}"}
            reader.add_entry(entry | {"published": datetime.now(UTC)})
        yield f"the plug-in's sync of {PLUGIN_ENTRY_COUNT:,} entries", plugin.sync, 3


def measure_processes(db, model_directory):
    cold_start = measure_cold_start(db, model_directory, "cpu", 2, "r0")
    results = {
        "a new process, to its first top_k": cold_start.elapsed_ms,
        "its memory (MB)": cold_start.peak_mb,
    }
    for arguments in (
        ["--help"],
        ["top", "r0"],
        ["record", "r0", "0"],
        ["search", "tea"],
        ["info"],
    ):
        command = [sys.executable, "-m", "abovefold", *arguments]
        if arguments != ["--help"]:
            command += ["--db", db, "--model", model_directory]
        seconds = measure_median_seconds(partial(subprocess.check_output, command), 1)
        results[f"abovefold {arguments[0]}"] = 1000 * seconds
    return results


def measure_store(model_directory, article_count):
    """Return each result, in milliseconds unless its name says otherwise."""
    with tempfile.TemporaryDirectory() as directory:
        db = Path(directory, "news.duckdb")
        generate_store_with_events(db, model_directory, article_count)
        results = measure_processes(db, model_directory)
        user_ids = [f"r{index}" for index in range(min(100, article_count // 10))]
        with Recommender(db, model_directory, threads=2) as recommender:
            read_cases = generate_read_cases(recommender, user_ids)
            write_cases = generate_write_cases(recommender, user_ids, Path(directory, "r0.jsonl"))
            for cases in (read_cases, write_cases):
                for name, function, repeat_count in cases:
                    results[name] = 1000 * measure_median_seconds(function, repeat_count)
            recommender.forget("me")
            results["close after forget"] = 1000 * measure_seconds(recommender.close)
    return results


def main(model_directory, *sizes):
    article_counts = [int(size) for size in sizes]
    columns = [measure_store(Path(model_directory), size) for size in article_counts]
    print(f"{'ms':45}", *(f"{size:10,}" for size in article_counts))
    for name in columns[0]:
        print(f"{name:45}", *(f"{column[name]:10.1f}" for column in columns))


if __name__ == "__main__":
    main(*sys.argv[1:])
