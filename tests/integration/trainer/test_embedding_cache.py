import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from abovefold_trainer.text.embedding_cache import embed_with_cache


@pytest.fixture
def encoded_texts(tmp_path, monkeypatch):
    """The texts that any model encodes, starting from an empty cache."""
    monkeypatch.setenv("ABOVEFOLD_CACHE", str(tmp_path))
    all_texts = []
    encode = SentenceTransformer.encode

    def record_texts(model, texts, **options):
        all_texts.extend(texts)
        return encode(model, texts, **options)

    monkeypatch.setattr(SentenceTransformer, "encode", record_texts)
    return all_texts


def test_each_text_is_encoded_once(small_encoder, encoded_texts):
    first = embed_with_cache(["one", "two", "one"], small_encoder, "cpu")
    second = embed_with_cache(["three", "two"], small_encoder, "cpu")
    assert encoded_texts == ["one", "two", "three"]
    assert np.array_equal(second[1], first[1])


def test_corrupt_shard_is_encoded_again(small_encoder, encoded_texts, tmp_path):
    expected = embed_with_cache(["two"], small_encoder, "cpu")
    [shard] = tmp_path.rglob("*.safetensors")
    shard.write_bytes(b"corrupt")
    assert np.array_equal(embed_with_cache(["two"], small_encoder, "cpu"), expected)
    assert encoded_texts == ["two", "two"]
