"""The text encoder."""

import os
from collections.abc import Iterable
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from abovefold.errors import ModelError, summarize_error
from abovefold.model import signatures
from abovefold.model.artifact import (
    ENCODER_WEIGHTS_FILE,
    FLOAT_ENCODER_FILE,
    INT8_ENCODER_FILE,
    TOKENIZER_FILE,
    ModelArtifact,
)
from abovefold.model.session import CUDA_PROVIDER, OnnxSession, select_provider
from abovefold.types import Device, ProgressCallback
from abovefold.utils.arrays import FloatArray, Int64Array, normalize_rows
from abovefold.utils.concurrency import resolve_thread_count, run_in_threads
from abovefold.utils.validation import validate_list, validate_progress_callback, validate_string

_MAX_CHARACTERS_PER_TOKEN = 32  # long texts are truncated by this bound before tokenization
_PROGRESS_INTERVAL = 256  # texts
_CUDA_BATCH_SIZE = 64


class Encoder:
    """A model's Sentence-BERT encoder.

    Args:
        model: A directory written by ``abovefold init`` or ``abovefold export``.
        device: ``"cpu"``, ``"cuda"``, or ``"auto"`` for CUDA if it works.
        threads: The maximum number of CPU threads. It defaults to the CPU count, up to 8.

    Attributes:
        dimensions: The length of an embedding.
        provider: The onnxruntime execution provider in use.

    Raises:
        ModelError: The model is missing, corrupt or of a newer format.
        DeviceError: ``device`` is ``"cuda"``, and CUDA cannot be used.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | ModelArtifact,
        *,
        device: Device = "auto",
        threads: int | None = None,
    ) -> None:
        artifact = model if isinstance(model, ModelArtifact) else ModelArtifact(model)
        self.dimensions = artifact.manifest.embedding_dim
        self.provider = select_provider(device, artifact)
        self._threads = resolve_thread_count(threads)
        self._tokenizer = load_tokenizer(artifact.verify_file(TOKENIZER_FILE))
        self._max_characters = artifact.manifest.max_tokens * _MAX_CHARACTERS_PER_TOKEN
        self._prompt = artifact.manifest.prompt
        if self.provider == CUDA_PROVIDER:
            graph_filename = FLOAT_ENCODER_FILE  # CUDA has no kernel for the int8 operator
            self._batch_size = _CUDA_BATCH_SIZE
        else:
            graph_filename = INT8_ENCODER_FILE
            self._batch_size = 1  # dynamic int8 scales would make a text depend on its batch
        artifact.verify_file(ENCODER_WEIGHTS_FILE)  # the graph loads it as external data
        self._session = OnnxSession(artifact.verify_file(graph_filename), self.provider)

    def encode(
        self, texts: Iterable[str], *, progress: ProgressCallback | None = None
    ) -> FloatArray:
        """Embed texts. Tokens beyond the encoder's limit are ignored.

        Args:
            texts: The texts to embed.
            progress: Called with ``(done, total)`` as texts are embedded.

        Returns:
            float32 of shape (len(texts), dimensions), with rows of unit length.

        Raises:
            InputError: An argument is invalid.
        """
        texts = [validate_string(text, "a text") for text in validate_list(texts, str, "texts")]
        validate_progress_callback(progress)
        embeddings = np.empty((len(texts), self.dimensions), np.float32)
        # Texts of similar length need less padding, and balance the threads' load.
        order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))

        def embed_batch(indices: list[int]) -> None:
            embeddings[indices] = self._encode_batch([texts[index] for index in indices])

        # Parallelism across texts scales better than parallelism inside each operator.
        for start in range(0, len(order), _PROGRESS_INTERVAL):
            chunk = order[start : start + _PROGRESS_INTERVAL]
            batches = batched(chunk, self._batch_size, strict=False)
            run_in_threads([partial(embed_batch, list(batch)) for batch in batches], self._threads)
            if progress:
                progress(start + len(chunk), len(texts))
        return embeddings

    def _encode_batch(self, texts: list[str]) -> FloatArray:
        prompted_texts = (self._prompt + text.strip()[: self._max_characters] for text in texts)
        token_ids = [self._tokenizer.encode(text).ids for text in prompted_texts]
        [embeddings] = self._session.run(build_encoder_inputs(token_ids))
        return normalize_rows(embeddings)


def load_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer  # deferred: ranking never needs it

    try:
        tokenizer = Tokenizer.from_file(str(path))
        # tokenizers 1.0 added this step. The train extra requires an earlier version.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # tokenizers raises nothing narrower
        raise ModelError(f"the tokenizer does not load: {summarize_error(error)}") from error


def build_encoder_inputs(token_ids: list[list[int]]) -> dict[str, Int64Array]:
    """Pad sequences into an encoder graph's inputs. The mask makes the padding id irrelevant."""
    padded_ids = np.zeros((len(token_ids), max(1, *map(len, token_ids))), np.int64)
    attention_mask = np.zeros_like(padded_ids)
    for row, sequence in enumerate(token_ids):
        padded_ids[row, : len(sequence)] = sequence
        attention_mask[row, : len(sequence)] = 1
    return {signatures.TOKEN_IDS: padded_ids, signatures.ATTENTION_MASK: attention_mask}
