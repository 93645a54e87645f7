"""Loading and running a sentence-transformers model."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from abovefold.errors import ModelError, summarize_error
from abovefold.utils.arrays import FloatArray
from abovefold.utils.paths import resolve_encoder_name

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

ENCODING_BATCH_SIZE = 64

_ACTIVE_PROMPT_NAME = "document"
# Every text is an article, so an asymmetric encoder uses its document prompt.
_DOCUMENT_PROMPT_NAMES = ("document", "passage", "corpus")


def load_sentence_encoder(
    encoder: str, device: str, prompt: str | None = None, **model_options: str
) -> SentenceTransformer:
    """Load a float32 model that prefixes every text with a prompt.

    Args:
        encoder: A Hugging Face name or a directory. Code that comes with it is never run.
        device: A torch device.
        prompt: The prefix. ``None`` selects the model's default or document prompt.
        model_options: Keyword arguments for the underlying transformers model.

    Raises:
        ModelError: The encoder cannot be found or loaded.
    """
    # Deferred: the import takes seconds, and most invalid input is reported before it.
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    location = resolve_encoder_name(encoder)
    try:
        model: SentenceTransformer = SentenceTransformer(
            location, device=device, trust_remote_code=False, model_kwargs=model_options
        ).float()
    except Exception as error:  # the hub, the file system and the loaders share no narrower base
        raise ModelError(f"cannot load the encoder {encoder}: {summarize_error(error)}") from error
    if prompt is None:
        prompt = _find_document_prompt(model)
    model.prompts = {_ACTIVE_PROMPT_NAME: prompt}
    model.default_prompt_name = _ACTIVE_PROMPT_NAME
    return model


def get_prompt(model: SentenceTransformer) -> str:
    """Return the prompt of a model from ``load_sentence_encoder``."""
    return model.prompts[_ACTIVE_PROMPT_NAME] or ""


def encode_texts(model: SentenceTransformer, texts: Sequence[str]) -> FloatArray:
    """Return unit-length embeddings, of shape (len(texts), embedding_dim)."""
    embeddings = model.encode(
        list(texts),
        batch_size=ENCODING_BATCH_SIZE,
        normalize_embeddings=True,
        show_progress_bar=False,
    )
    return np.asarray(embeddings)


def _find_document_prompt(model: SentenceTransformer) -> str:
    for name in (model.default_prompt_name or "", *_DOCUMENT_PROMPT_NAMES):
        if prompt := model.prompts.get(name):
            return prompt
    return ""
