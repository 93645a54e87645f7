from datetime import date, datetime, timedelta

import onnxruntime
import pytest

from abovefold import (
    Article,
    DeviceError,
    Encoder,
    Event,
    InputError,
    ModelError,
    Recommender,
    StoreError,
)
from support.factories import copy_modified_model

HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()


@pytest.fixture(scope="module")
def shared_recommender(model_directory):
    """Every call in this file is rejected, so it never changes."""
    with Recommender(":memory:", model_directory) as recommender:
        recommender.add_articles([Article("food-01", "Soup")])
        yield recommender


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: Article("a"), "neither a title nor an abstract"),
        (lambda: Article(" ", "Title"), "id is empty"),
        (lambda: Article(7, "Title"), "must be a string"),
        (lambda: Article("a", "\ud800"), "lone surrogate"),
        (lambda: Article("a", "x" * 1_000_001), "limit is 1,000,000"),
        (lambda: Article("a", "Title", published=date(2026, 1, 1)), "must be a datetime"),
        (lambda: Event("me", "a", "view"), "click, like, dislike, skip"),
        (lambda: Encoder("a\0b"), "must be a path"),
    ],
)
def test_invalid_constructor_argument_is_rejected(construct, message):
    with pytest.raises(InputError, match=message):
        construct()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.add_articles(Article("a", "Title")), "list of Article"),
        (lambda r: r.add_articles([{"id": "a"}]), "list of Article"),
        (lambda r: r.add_articles([Article("a", "Title")], progress=True), "must be a function"),
        (lambda r: r.add_articles([], progress=True), "must be a function"),
        (lambda r: r.record("me", "missing"), "no article 'missing'"),
        (lambda r: r.rank("me", ["missing"]), "no article 'missing'"),
        (lambda r: r.rank("me", "food-01"), "list of str"),
        (lambda r: r.top_k("me", -1), "0 or more"),
        (lambda r: r.top_k("me", 2.5), "an integer"),
        (lambda r: r.top_k("me", diversity=float("nan")), "number from 0 to 100"),
        (lambda r: r.top_k(None), "user_id must be a string"),
        (lambda r: r.top_k("me", now="today"), "must be a datetime"),
        (lambda r: r.top_k("me", categry="food"), "no option or filter 'categry'"),
        (lambda r: r.top_k("me", exclude="food-01"), "list of str"),
        (lambda r: r.top_k("me", max_age=3), "must be a timedelta"),
        (lambda r: r.prune(timedelta(days=-1)), "zero or more"),
        (lambda r: r.search(" "), "is empty"),
        (lambda r: r.similar("missing"), "no article 'missing'"),
        (lambda r: r.mute("me"), "at least one of word"),
        (lambda r: r.mute("me", word="?!"), "contains no word"),
        (lambda r: r.undo("me", "food-01", "view"), "kind must be one of"),
        (lambda r: r.remove_articles("food-01"), "list of str"),
        (lambda r: r.set_interests("me", "gardening"), "list of str"),
        (lambda r: r.set_interests("me", map(str, range(101))), "the limit is 100"),
    ],
)
def test_invalid_method_argument_is_rejected(shared_recommender, call, message):
    with pytest.raises(InputError, match=message):
        call(shared_recommender)


def test_naive_datetime_is_local_time():
    naive = datetime(2026, 1, 1, 12)
    assert Event("me", "a", at=naive).at == naive.astimezone()


def test_missing_model_creates_no_store(tmp_path):
    with pytest.raises(ModelError, match=r"no model at .*abovefold init"):
        Recommender(tmp_path / "news.duckdb", tmp_path / "missing")
    assert list(tmp_path.iterdir()) == []


def test_missing_store_directory_is_an_error(tmp_path, model_directory):
    with pytest.raises(StoreError, match="there is no directory"):
        Recommender(tmp_path / "missing" / "news.duckdb", model_directory)


def test_encoder_that_changes_after_opening_is_rejected(tmp_path, model_directory):
    copy = copy_modified_model(model_directory, tmp_path / "copy", "encoder.weights", bytes)
    with Recommender(":memory:", copy) as recommender:
        (copy / "encoder.weights").write_bytes(b"truncated")
        with pytest.raises(ModelError, match=r"encoder\.weights does not match its checksum"):
            recommender.encode(["Soup"])


@pytest.mark.skipif(HAS_CUDA, reason="this onnxruntime has the CUDA provider")
@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize("is_listed", [False, True])
def test_cuda_never_falls_back_to_the_cpu(tmp_path, model_directory, monkeypatch, is_listed):
    if is_listed:  # as by onnxruntime-gpu on a machine without CUDA's libraries
        providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    with pytest.raises(DeviceError, match=r"cannot use CUDA \(.*onnxruntime-gpu"):
        Recommender(tmp_path / "news.duckdb", model_directory, device="cuda")
    assert list(tmp_path.iterdir()) == []
    assert Encoder(model_directory, device="auto").provider == "CPUExecutionProvider"
