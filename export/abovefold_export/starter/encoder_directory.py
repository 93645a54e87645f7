"""Downloads and reads a pretrained encoder's directory, in the sentence-transformers layout."""

import json
import logging
from pathlib import Path
from typing import Any, Literal

from abovefold.errors import ModelError, summarize_error
from abovefold.model.artifact import TOKENIZER_FILE

GRAPH_FILES = ("onnx/model.onnx", "model.onnx")  # in order of preference
EXPORT_HINT = "use `abovefold export --encoder` on the sentence-transformers model"

_SENTENCE_BERT_CONFIG_FILE = "sentence_bert_config.json"
_TOKENIZER_CONFIG_FILE = "tokenizer_config.json"
_MODULES_FILE = "modules.json"
_POOLING_CONFIG_FILE = "1_Pooling/config.json"
_DOWNLOADED_FILES = (
    *GRAPH_FILES,
    TOKENIZER_FILE,
    _SENTENCE_BERT_CONFIG_FILE,
    _TOKENIZER_CONFIG_FILE,
    _MODULES_FILE,
    _POOLING_CONFIG_FILE,
)

_DEFAULT_MAX_TOKENS = 256
_MAX_TIMEOUT_SECONDS = 24 * 3600

logger = logging.getLogger(__name__)


def download_encoder(name: str) -> Path:
    """Download the model ``name`` into the Hugging Face cache, and return its directory."""
    from huggingface_hub import constants, snapshot_download

    # These environment settings override any argument, and a larger one overflows poll().
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    logger.info("Fetching %s from the Hugging Face hub", name)
    try:
        return Path(snapshot_download(name, allow_patterns=list(_DOWNLOADED_FILES)))
    except Exception as error:  # hub and network errors have no narrower base class
        raise ModelError(
            f"cannot download {name} ({summarize_error(error)}); --encoder also takes a directory"
        ) from error


def find_graph_file(directory: Path) -> Path | None:
    paths = (directory / filename for filename in GRAPH_FILES)
    return next((path for path in paths if path.is_file()), None)


def read_tokenizer_fields(directory: Path) -> dict[str, Any]:
    """Return the parsed ``tokenizer.json``, which is empty if the file is missing."""
    return _read_json(directory / TOKENIZER_FILE, dict)


def read_max_tokens(directory: Path) -> int:
    """Return sentence-transformers' token limit, or else the tokenizer's up to the default."""
    sentence_bert_config = _read_json(directory / _SENTENCE_BERT_CONFIG_FILE, dict)
    if max_tokens := sentence_bert_config.get("max_seq_length"):
        return int(max_tokens)
    tokenizer_config = _read_json(directory / _TOKENIZER_CONFIG_FILE, dict)
    tokenizer_limit = tokenizer_config.get("model_max_length", _DEFAULT_MAX_TOKENS)
    return int(min(tokenizer_limit, _DEFAULT_MAX_TOKENS))


def read_pooling_mode(directory: Path) -> Literal["cls", "mean"]:
    """Return how token embeddings become a text embedding. The default is their mean.

    Raises:
        ModelError: The encoder uses another pooling mode, or has dense layers after pooling.
    """
    config = _read_json(directory / _POOLING_CONFIG_FILE, dict)
    if "Dense" in str(_read_json(directory / _MODULES_FILE, list)):
        raise ModelError(f"this encoder has layers that its ONNX file lacks: {EXPORT_HINT}")
    # The file has either one boolean for each mode, or the name of the mode.
    enabled_modes = [
        key.removeprefix("pooling_mode_")
        for key, value in config.items()
        if value is True and key != "include_prompt"
    ]
    modes = enabled_modes or [config.get("pooling_mode", "mean")]
    match modes:
        case ["cls" | "cls_token"]:
            return "cls"
        case ["mean" | "mean_tokens"]:
            return "mean"
        case _:
            raise ModelError(
                f"this encoder pools by {' and '.join(map(str, modes))}: {EXPORT_HINT}"
            )


def _read_json[Container: (dict[str, Any], list[Any])](
    path: Path, container_type: type[Container]
) -> Container:
    """Parse a JSON file as ``container_type``. A missing file gives an empty container."""
    if not path.is_file():
        return container_type()
    try:
        return container_type(json.loads(path.read_bytes()))
    except TypeError, ValueError:
        raise ModelError(f"{path} is not valid JSON, or is truncated") from None
