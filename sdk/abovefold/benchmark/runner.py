"""Measures latency, encoding throughput and cold start through the public API."""

import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from time import perf_counter

import numpy as np

from abovefold import sample
from abovefold.benchmark import cold_start
from abovefold.benchmark.results import BenchmarkResult, ColdStart, Latency
from abovefold.benchmark.synthetic_store import copy_store, generate_store
from abovefold.errors import AbovefoldError, InputError
from abovefold.model.artifact import ModelArtifact
from abovefold.model.session import get_provider_device
from abovefold.recommender import Recommender
from abovefold.types import Device, Event
from abovefold.utils.concurrency import resolve_thread_count
from abovefold.utils.validation import validate_path

_HISTORY_LENGTH = 50
_MIN_ARTICLES = 2 * _HISTORY_LENGTH
_USER_COUNT = 40
_REQUESTS_PER_USER = 25
_WARM_UP_TEXTS = 8


def run_benchmark(
    model: Path, db: Path | None, *, article_count: int, device: Device, threads: int | None
) -> BenchmarkResult:
    """Measure a copy of ``db``, or else a synthetic store of ``article_count`` articles."""
    artifact = ModelArtifact(model)
    threads = resolve_thread_count(threads)
    with tempfile.TemporaryDirectory(prefix="abovefold-") as temporary_directory:
        store_path = Path(temporary_directory, "news.duckdb")
        if db:
            copy_store(validate_path(db, "db"), store_path)
        else:
            generate_store(store_path, artifact, article_count)
        with Recommender(store_path, model, device=device, threads=threads) as recommender:
            article_ids = recommender.article_ids()
            if len(article_ids) < _MIN_ARTICLES:
                raise InputError(
                    f"{db} has {len(article_ids)} articles; a benchmark needs {_MIN_ARTICLES}"
                )
            top_k, record = measure_request_latency(recommender, article_ids)
            articles_per_second = _measure_encoding_rate(recommender)
            user_id = uuid.uuid4().hex
            recommender.record_many(Event(user_id, id_) for id_ in article_ids[-_HISTORY_LENGTH:])
        device = get_provider_device(recommender.provider)
        return BenchmarkResult(
            article_count=len(article_ids),
            provider=recommender.provider,
            threads=threads,
            top_k=top_k,
            record=record,
            articles_per_second=articles_per_second,
            cold_start=measure_cold_start(store_path, artifact.directory, device, threads, user_id),
        )


def measure_request_latency(
    recommender: Recommender, article_ids: list[str]
) -> tuple[Latency, Latency]:
    """Return the latency of ``top_k`` right after a click, and that of ``record``."""
    rng = np.random.default_rng(0)
    top_k_seconds = []
    record_seconds = []
    for _ in range(_USER_COUNT):
        user_id = uuid.uuid4().hex
        indices = rng.choice(len(article_ids), _HISTORY_LENGTH + _REQUESTS_PER_USER, replace=False)
        clicked_ids = [article_ids[index] for index in indices]
        recommender.record_many(Event(user_id, id_) for id_ in clicked_ids[:_HISTORY_LENGTH])
        for article_id in clicked_ids[_HISTORY_LENGTH:]:
            start = perf_counter()
            recommender.record(user_id, article_id)
            recorded = perf_counter()
            recommender.top_k(user_id, 10)
            top_k_seconds.append(perf_counter() - recorded)
            record_seconds.append(recorded - start)
        recommender.forget(user_id)
    return Latency.from_seconds(top_k_seconds), Latency.from_seconds(record_seconds)


def measure_cold_start(
    db: Path, model: Path, device: Device, threads: int, user_id: str
) -> ColdStart:
    """Run the ``cold_start`` module in a new process."""
    arguments = [str(db), str(model), device, str(threads), user_id]
    command = [sys.executable, "-m", cold_start.__name__, *arguments]
    start = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout
        first_line = child.stdout.readline()
        elapsed_seconds = perf_counter() - start
        second_line = child.stdout.read()
    if child.returncode:
        raise AbovefoldError(f"the cold-start process failed with status {child.returncode}")
    return ColdStart(
        elapsed_ms=1000 * elapsed_seconds,
        peak_mb=int(first_line) / 1e6 or None,
        peak_encoding_mb=int(second_line) / 1e6 or None,
    )


def _measure_encoding_rate(recommender: Recommender) -> float:
    texts = [article.text for article in sample.stories()]
    recommender.encode(texts[:_WARM_UP_TEXTS])
    start = perf_counter()
    recommender.encode(texts)
    return len(texts) / (perf_counter() - start)
