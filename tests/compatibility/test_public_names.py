"""Names that programs and stored data depend on. Additions are allowed; changes are not."""

import inspect

import duckdb
import pytest

import abovefold
from abovefold import Encoder, Recommender, rpc
from abovefold.benchmark.results import BenchmarkResult, ColdStart, Latency
from abovefold.cli import cli
from abovefold.files import read_articles
from abovefold.files.feed_entries import compute_entry_id
from abovefold.model.id_vocabulary import hash_ids
from abovefold.reader_plugin import ReaderPlugin
from abovefold.serialization import JSON_KEYS
from abovefold.storage import schema

EXPORTS = (
    "Recommender Encoder Article Event Recommendation Reason HistoryEntry Mute AddResult Info "
    "AbovefoldError InputError UnknownArticleError ModelError StoreError DeviceError"
)
# Parameters before the "*" are positional, and JSON-RPC binds them in this order.
RECOMMENDER_METHODS = {
    "add_articles": "articles * progress",
    "add_feed": "content * url progress",
    "article_ids": "*",
    "remove_articles": "article_ids *",
    "prune": "older_than * now",
    "top_k": "user_id n * now diversity explain",
    "top_k_many": "user_ids n * now diversity explain",
    "rank": "user_id article_ids * now explain",
    "search": "text n * user_id now",
    "similar": "article_id n * user_id now",
    "record": "user_id article_id kind * at",
    "record_many": "events *",
    "undo": "user_id article_id kind * at",
    "history": "user_id n * kind",
    "mute": "user_id * word source category until",
    "unmute": "user_id * word source category",
    "mutes": "user_id * now",
    "set_interests": "user_id interests *",
    "interests": "user_id *",
    "export_reader": "user_id path *",
    "import_reader": "path * user_id",
    "forget": "user_id *",
    "encode": "texts * progress",
    "info": "*",
}
SIGNATURES = [
    *((getattr(Recommender, name), text) for name, text in RECOMMENDER_METHODS.items()),
    (Recommender, "db model * device threads timeout"),
    (Encoder, "model * device threads"),
    (Encoder.encode, "texts * progress"),
    (abovefold.Article, "id title abstract * category source url published"),
    (abovefold.Event, "user_id article_id kind at *"),
    (read_articles, "path * columns zone"),
    (ReaderPlugin, "recommender user_id * progress"),
    (ReaderPlugin.top_k, "n * sync"),
    (ReaderPlugin.article_id, "entry *"),
]
RELEASED_JSON_KEYS = {
    "AddResult": "added updated skipped",
    "Article": "id title abstract category source url published",
    "Event": "user_id article_id kind at",
    "HistoryEntry": "article kind at",
    "Info": "versions provider threads model store",
    "ModelInfo": "path format bytes arch encoder",
    "Mute": "kind value until",
    "Reason": "kind gain article interest text",
    "Recommendation": "score copies reasons",
    "StoreInfo": "path format bytes articles readers events",
}
STORE = "--db --model --device --threads"
FILTERS = "--category --source --max-age --id --exclude"
TRAINING = "--articles --column --out --arch --encoder --prompt --epochs --seed --device --settings"
COMMAND_OPTIONS = {
    "init": "--encoder --prompt --out",
    "demo": "--out",
    "train": TRAINING,
    "tune": f"{TRAINING} --trials",
    "export": "--encoder --prompt --out",
    "evaluate": "--articles --column --report --predictions --device --threads --json",
    "reproduce": "--articles --column --arch --encoder --epochs --seed --report --device --json",
    "check-cuda": "",
    "add": f"--column {STORE} --json",
    "remove": STORE,
    "prune": f"--older-than {STORE}",
    "top": f"-n --why --diversity {FILTERS} --now {STORE} --json",
    "rank": f"--why --now {STORE} --json",
    "search": f"-n --user {FILTERS} --now {STORE} --json",
    "similar": f"-n --user {FILTERS} --now {STORE} --json",
    "record": f"--kind --at {STORE}",
    "undo": f"--kind --at {STORE}",
    "history": f"-n --kind {STORE} --json",
    "mute": f"--word --source --category --until --for {STORE}",
    "unmute": f"--word --source --category {STORE}",
    "mutes": f"{STORE} --json",
    "set-interests": f"--clear {STORE}",
    "interests": f"{STORE} --json",
    "export-reader": STORE,
    "import-reader": f"--user {STORE}",
    "forget": STORE,
    "serve": STORE,
    "info": f"{STORE} --json",
    "benchmark": "--db --articles --device --threads --json",
}
FORMAT_1_COLUMNS = {
    "abovefold": "format identity model settled unscrubbed serial last_removal last_preference",
    "articles": "id title abstract category source url published added number serial story clues "
    "listed encoder embedding model vector",
    "events": "user_id article kind happened serial",
    "mutes": "user_id kind value key until",
    "interests": "user_id texts encoder embeddings",
}


def test_package_exports_the_released_names():
    assert set(EXPORTS.split()) <= set(abovefold.__all__) <= set(vars(abovefold))


@pytest.mark.parametrize(("function", "released"), SIGNATURES)
def test_signature_accepts_the_released_parameters(function, released):
    positional_names, keyword_names = (part.split() for part in released.split("*"))
    parameters = inspect.signature(function).parameters
    actual_positional_names = [
        name
        for name, parameter in parameters.items()
        if name != "self" and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
    ]
    assert actual_positional_names[: len(positional_names)] == positional_names
    assert set(keyword_names) <= parameters.keys()


def test_rpc_serves_the_released_methods_and_every_public_one():
    public_methods = {name for name in vars(Recommender) if not name.startswith("_")}
    assert RECOMMENDER_METHODS.keys() <= set(rpc.RPC_METHODS) == public_methods - {"close"}


@pytest.mark.parametrize("value_type", JSON_KEYS)
def test_json_has_the_released_keys(value_type):
    assert set(RELEASED_JSON_KEYS[value_type.__name__].split()) <= set(JSON_KEYS[value_type])


def test_benchmark_json_has_the_released_keys():
    latency = Latency(1, 2, 3)
    result = BenchmarkResult(100, "CPU", 2, latency, latency, 4, ColdStart(5, 6, 7))
    assert result.to_json() == {
        "articles": 100,
        "provider": "CPU",
        "threads": 2,
        "top_k": {"median_ms": 1, "p95_ms": 2, "p99_ms": 3},
        "record": {"median_ms": 1, "p95_ms": 2, "p99_ms": 3},
        "articles_per_second": 4,
        "cold_start_ms": 5,
        "peak_mb": 6,
        "peak_encoding_mb": 7,
    }


@pytest.mark.parametrize("name", COMMAND_OPTIONS)
def test_command_has_the_released_options(name):
    flags = {flag for parameter in cli.commands[name].params for flag in parameter.opts}
    assert set(COMMAND_OPTIONS[name].split()) <= flags


def test_first_migration_creates_the_released_columns():
    with duckdb.connect() as connection:
        connection.execute(schema.MIGRATIONS[0])
        columns = {table: " ".join(connection.table(table).columns) for table in FORMAT_1_COLUMNS}
    assert columns == FORMAT_1_COLUMNS


def test_stored_hashes_are_unchanged():
    assert compute_entry_id("https://example.org/feed", "1") == "82907e78d6270dfb"
    assert hash_ids(["me"]).tolist() == [2582689318031015660]
