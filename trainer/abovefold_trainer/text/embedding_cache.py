"""An on-disk cache of sentence embeddings, keyed by encoder and text."""

import hashlib
import logging
import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs
import safetensors.numpy
from tqdm import tqdm

from abovefold.utils.arrays import HalfArray, split_into_batches
from abovefold.utils.atomic_write import replace_file
from abovefold_trainer.text.sentence_encoder import (
    ENCODING_BATCH_SIZE,
    encode_texts,
    load_sentence_encoder,
)

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

_SHARD_SIZE = 4096  # texts per file; an interrupted run loses at most one shard
_KEYS_TENSOR = "keys"
_EMBEDDINGS_TENSOR = "embeddings"

logger = logging.getLogger(__name__)


def embed_with_cache(
    texts: Sequence[str], encoder: str, device: str, prompt: str | None = None
) -> HalfArray:
    """Return unit-length embeddings of shape (len(texts), embedding_dim), encoding only new texts.

    They are float16, as in a store. The other arguments are those of ``load_sentence_encoder``.
    """
    model = load_sentence_encoder(encoder, device, prompt)
    directory = _get_cache_directory() / "embeddings" / _compute_fingerprint(model)
    key_by_text = {text: hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts}
    embedding_by_key = _read_shards(directory, set(key_by_text.values()))
    new_texts = [text for text, key in key_by_text.items() if key not in embedding_by_key]
    new_texts.sort(key=len)  # minimizes the padding in each batch
    logger.info(
        "Embedding %d texts; %d more are in the cache", len(new_texts), len(embedding_by_key)
    )
    with tqdm(total=len(new_texts), unit="text", leave=False, disable=None) as progress_bar:
        for shard in split_into_batches(len(new_texts), _SHARD_SIZE):
            shard_texts = new_texts[shard]
            embeddings: list[HalfArray] = []
            for batch in split_into_batches(len(shard_texts), ENCODING_BATCH_SIZE):
                embeddings.extend(encode_texts(model, shard_texts[batch]).astype(np.float16))
                progress_bar.update(len(shard_texts[batch]))
            keys = [key_by_text[text] for text in shard_texts]
            _write_shard(directory, keys, np.stack(embeddings))
            embedding_by_key.update(zip(keys, embeddings, strict=True))
            if progress_bar.disable and len(new_texts) > _SHARD_SIZE:
                logger.info("  %d of %d", shard.start + len(keys), len(new_texts))
    return np.stack([embedding_by_key[key_by_text[text]] for text in texts])


def _get_cache_directory() -> Path:
    return Path(os.environ.get("ABOVEFOLD_CACHE") or platformdirs.user_cache_path("abovefold"))


def _compute_fingerprint(model: SentenceTransformer) -> str:
    """Hash the model's contents and not its name, since a directory can be fine-tuned in place."""
    digest = hashlib.sha256(repr((model, model.prompts, model.max_seq_length)).encode())
    digest.update(repr(sorted(model.tokenizer.get_vocab().items())).encode())
    for parameter in model.parameters():
        digest.update(parameter.detach().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def _read_shards(directory: Path, requested_keys: set[bytes]) -> dict[bytes, HalfArray]:
    embedding_by_key = {}
    for path in sorted(directory.glob("*.safetensors")):
        try:
            shard = safetensors.numpy.load_file(path)
        except OSError, safetensors.SafetensorError:
            continue  # its texts are encoded again
        keys = map(bytes, shard[_KEYS_TENSOR])
        for key, embedding in zip(keys, shard[_EMBEDDINGS_TENSOR], strict=True):
            if key in requested_keys:
                embedding_by_key[key] = embedding.copy()
    return embedding_by_key


def _write_shard(directory: Path, keys: list[bytes], embeddings: HalfArray) -> None:
    key_array = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
    content = safetensors.numpy.save({_KEYS_TENSOR: key_array, _EMBEDDINGS_TENSOR: embeddings})
    temporary_path = directory / uuid.uuid4().hex
    try:
        directory.mkdir(parents=True, exist_ok=True)
        temporary_path.write_bytes(content)
        replace_file(temporary_path, temporary_path.with_suffix(".safetensors"))
    except OSError as error:
        logger.warning("Cannot cache embeddings in %s: %s", directory, error.strerror)
