"""One case of `serving_latency`, in its own process. It prints its results as JSON, in seconds.

python -m benchmarks.support.latency_cases CASE THREADS MODEL STORE ARTICLES
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, count, pairwise
from pathlib import Path
from statistics import median
from time import perf_counter, sleep
from unittest.mock import patch

import duckdb
import numpy as np

from abovefold import Encoder, Event, Recommender
from abovefold.benchmark.runner import measure_cold_start, measure_request_latency
from abovefold.benchmark.synthetic_store import copy_store
from abovefold.files import read_articles
from abovefold.model.session import CPU_PROVIDER, OnnxSession
from abovefold.storage.file_connection_manager import IDLE_SECONDS
from benchmarks.support.timing import measure_median_seconds, measure_seconds

ARTICLE_COUNT = 51_282
TEXT_COUNT = 500


@dataclass(frozen=True)
class Workload:
    threads: int
    model_directory: Path
    store_path: Path
    articles_path: Path
    temporary_directory: Path

    def read_texts(self):
        return [article.text for article in read_articles(self.articles_path)[:TEXT_COUNT]]

    def copy_store(self):
        db = self.temporary_directory / "news.duckdb"
        copy_store(self.store_path, db)
        return db

    def open_recommender(self, db):
        return Recommender(db, self.model_directory, device="cpu", threads=self.threads)


def wait_until_idle():
    sleep(1.3 * IDLE_SECONDS)


def measure_top_k(workload, *, is_dated):
    db = workload.copy_store()
    if not is_dated:
        with duckdb.connect(db) as connection:
            connection.execute("UPDATE articles SET published = NULL")
    with workload.open_recommender(db) as recommender:
        latency, _ = measure_request_latency(recommender, recommender.article_ids())
    return {"": latency.median_ms / 1000, ", p99": latency.p99_ms / 1000}


def measure_paper_scorer(workload):
    """Run its MLP over every article. The weights do not affect the time."""
    import torch

    layer_sizes = (816, 128, 64, 32, 1)
    layers = []
    for input_size, output_size in pairwise(layer_sizes):
        layers += [torch.nn.Linear(input_size, output_size), torch.nn.ReLU()]
    inputs = torch.rand(ARTICLE_COUNT, layer_sizes[0])
    path = workload.temporary_directory / "scorer.onnx"
    with warnings.catch_warnings(action="ignore"):
        network = torch.nn.Sequential(*layers)
        torch.onnx.export(network, (inputs,), path, input_names=["x"], dynamo=False)
    session = OnnxSession(path, CPU_PROVIDER, threads=workload.threads)

    def select_top_ten():
        [scores] = session.run({"x": inputs.numpy()})
        return np.argpartition(scores[:, 0], -10)

    return {"": measure_median_seconds(select_top_ten, 15)}


def measure_als(workload):
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix, random_array
    from threadpoolctl import threadpool_limits

    shape = (500, ARTICLE_COUNT)
    density = 50 / ARTICLE_COUNT
    clicks = csr_matrix(random_array(shape, density=density, format="csr", rng=0, dtype="f"))
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(64, iterations=1, num_threads=workload.threads)
        model.fit(clicks, show_progress=False)
    results = {}
    for suffix, recalculate_user in ((", stored factors", False), (", after a click", True)):
        recommend = partial(model.recommend, 0, clicks[0], recalculate_user=recalculate_user)
        samples = []
        for blas_threads in {1, workload.threads}:  # the faster setting is reported
            with threadpool_limits(blas_threads, "blas"):
                samples.append(measure_median_seconds(recommend, 300))
        results[suffix] = min(samples)
    return results


def measure_encoder(workload):
    encoder = Encoder(workload.model_directory, device="cpu", threads=workload.threads)
    encode = partial(encoder.encode, workload.read_texts())
    return {"": measure_median_seconds(encode, 2) / TEXT_COUNT}


def measure_sentence_transformers(workload):
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(workload.threads)
    encoder = SentenceTransformer("all-MiniLM-L6-v2", device="cpu")
    encode = partial(encoder.encode, workload.read_texts())
    return {"": measure_median_seconds(encode, 2) / TEXT_COUNT}


def measure_fastembed(workload):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    source = ModelSource(hf="Xenova/all-MiniLM-L6-v2")  # the same encoder, in float ONNX
    TextEmbedding.add_custom_model(source.hf, PoolingType.MEAN, True, source, 384)
    encoder = TextEmbedding(source.hf, threads=workload.threads)
    texts = workload.read_texts()
    sorted_texts = sorted(texts, key=len)
    default_seconds = measure_median_seconds(lambda: list(encoder.embed(texts)), 1)
    sorted_seconds = measure_median_seconds(lambda: list(encoder.embed(sorted_texts, 8)), 2)
    return {"": default_seconds / TEXT_COUNT, ", sorted batches of 8": sorted_seconds / TEXT_COUNT}


def measure_add_articles(workload):
    """Add to the full store. The encoder's time is measured inside the same calls."""
    encoding_seconds = []
    original_encode = Encoder.encode

    def encode_with_timing(*args, **kwargs):
        start = perf_counter()
        embeddings = original_encode(*args, **kwargs)
        encoding_seconds.append(perf_counter() - start)
        return embeddings

    templates = read_articles(workload.articles_path)
    # Each title gets another article's abstract, so that no two are duplicates.
    articles = (
        replace(
            article,
            id=f"{shift} {article.id}",
            abstract=templates[index - shift].abstract,
            url=None,
        )
        for shift in count()
        for index, article in enumerate(templates)
    )
    results = {}
    with (
        patch.object(Encoder, "encode", encode_with_timing),
        workload.open_recommender(workload.copy_store()) as recommender,
    ):
        recommender.encode(["This loads the encoder."])
        for batch_size, call_count in ((20, 25), (10_000, 1)):
            batches = [next(batched(articles, batch_size, strict=True)) for _ in range(call_count)]
            encoding_seconds.clear()
            seconds = [measure_seconds(partial(recommender.add_articles, b)) for b in batches]
            suffix = f", {batch_size:,} at a time"
            results[suffix] = sum(seconds) / call_count
            results[f"{suffix}, encoding only"] = sum(encoding_seconds) / call_count
    return results


def measure_record(workload):
    with workload.open_recommender(workload.copy_store()) as recommender:
        article_ids = iter(recommender.article_ids())

        def record_click():
            recommender.record("me", next(article_ids))

        return {
            ", consecutive": measure_median_seconds(record_click, 500),
            ", idle": measure_median_seconds(record_click, 7, setup=wait_until_idle),
        }


def measure_duckdb(workload):
    path = workload.temporary_directory / "plain.duckdb"
    connect = partial(duckdb.connect, path, config={"threads": workload.threads})

    def insert_event(connection):
        sql = "INSERT INTO events VALUES (?, ?, ?, now())"
        connection.execute(sql, ["me", "a", "click"]).fetchall()

    def open_and_insert():
        with connect() as connection:
            insert_event(connection)

    with connect() as connection:
        connection.execute("CREATE TABLE events (a TEXT, b TEXT, c TEXT, d TIMESTAMP)")
        insert_seconds = measure_median_seconds(partial(insert_event, connection), 500)
    idle_seconds = measure_median_seconds(open_and_insert, 7, setup=wait_until_idle)
    return {" insert": insert_seconds, " open, insert and close": idle_seconds}


def measure_start(workload):
    """Alternate with a process that only imports. Each is timed to its first line of output."""
    db = workload.copy_store()
    with workload.open_recommender(db) as recommender:
        recommender.record_many(Event("me", id_) for id_ in recommender.article_ids()[-50:])
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    command = [sys.executable, "-c", "import numpy, duckdb, onnxruntime; print(flush=True)"]
    starts = []
    import_seconds = []
    for _ in range(8):
        starts.append(
            measure_cold_start(db, workload.model_directory, "cpu", workload.threads, "me")
        )
        start = perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            import_seconds.append(perf_counter() - start)
    warm_starts = starts[1:]
    return {
        "": median(start.elapsed_ms for start in warm_starts) / 1000,
        ", imports only": median(import_seconds[1:]),
        ", MB": median(start.peak_mb for start in warm_starts),
        ", MB encoding": median(start.peak_encoding_mb for start in warm_starts),
    }


CASES = {
    "top_k": partial(measure_top_k, is_dated=True),
    "top_k with no dates": partial(measure_top_k, is_dated=False),
    "the paper's scorer": measure_paper_scorer,
    "implicit ALS": measure_als,
    "encode": measure_encoder,
    "sentence-transformers": measure_sentence_transformers,
    "fastembed": measure_fastembed,
    "add_articles": measure_add_articles,
    "record": measure_record,
    "DuckDB": measure_duckdb,
    "start": measure_start,
}
"""Each returns its results by a suffix for the case's name."""


def main(name, threads, model_directory, store_path, articles_path):
    with tempfile.TemporaryDirectory() as temporary_directory:
        workload = Workload(
            int(threads),
            Path(model_directory),
            Path(store_path),
            Path(articles_path),
            Path(temporary_directory),
        )
        results = CASES[name](workload)
    print(json.dumps({name + suffix: value for suffix, value in results.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
