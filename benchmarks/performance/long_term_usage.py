"""Two years of 1,000 articles and 20 clicks a day, pruned to 30 days.

python -m benchmarks.performance.long_term_usage MODEL [DAYS]

The articles are random words from the sample. The toy encoder of tests/support/tiny_model.py
is enough.
"""

import random
import re
import sys
import tempfile
from collections import deque
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from time import perf_counter

from abovefold import Article, Event, Recommender, sample
from benchmarks.support.timing import measure_seconds

ARTICLES_PER_DAY = 1000
CLICKS_PER_DAY = 20
RETENTION_DAYS = 30
REPORT_COUNT = 10
WORDS = " ".join(article.text for article in sample.stories()).split()


def simulate_day(recommender, day, now, rng):
    """Return the seconds of the day's `add_articles`, and the median of its `top_k` calls."""
    articles = [
        Article(
            f"{day}-{index}",
            title=" ".join(rng.choices(WORDS, k=9)),
            abstract=" ".join(rng.choices(WORDS, k=30)),
            source=f"source {index % 40}",
            published=now - timedelta(minutes=index),
        )
        for index in range(ARTICLES_PER_DAY)
    ]
    add_seconds = measure_seconds(lambda: recommender.add_articles(articles))
    top_k_seconds = []
    for _ in range(CLICKS_PER_DAY):
        start = perf_counter()
        clicked, *skipped = recommender.top_k("me", now=now)
        top_k_seconds.append(perf_counter() - start)
        skips = [Event("me", result.article.id, "skip", now) for result in skipped]
        recommender.record_many([Event("me", clicked.article.id, at=now), *skips])
    recommender.prune(timedelta(days=RETENTION_DAYS), now=now)
    return add_seconds, median(top_k_seconds)


def get_resident_mb():
    status = Path("/proc/self/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1e3


def main(model_directory, days="730"):
    day_count = int(days)
    rng = random.Random(0)
    start_time = datetime.now(UTC) - timedelta(days=day_count)
    recent_days = deque(maxlen=RETENTION_DAYS)
    print("day  file MB  memory MB  add ms  top_k ms")
    with (
        tempfile.TemporaryDirectory() as directory,
        Recommender(Path(directory, "news.duckdb"), model_directory) as recommender,
    ):
        for day in range(1, day_count + 1):
            timings = simulate_day(recommender, day, start_time + timedelta(days=day), rng)
            recent_days.append((*timings, recommender.info().store.bytes / 1e6, get_resident_mb()))
            if day % max(day_count // REPORT_COUNT, 1) == 0:
                add_seconds, top_k_seconds, file_mb, memory_mb = zip(*recent_days, strict=True)
                peaks = f"{max(file_mb):9.0f}{max(memory_mb):11.0f}"
                medians = f"{1000 * median(add_seconds):8.0f}{1000 * median(top_k_seconds):10.2f}"
                print(f"{day:3}{peaks}{medians}")


if __name__ == "__main__":
    main(*sys.argv[1:])
