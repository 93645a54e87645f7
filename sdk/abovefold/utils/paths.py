"""Default paths, and the resolution of encoder names."""

from pathlib import Path

from abovefold.errors import ModelError
from abovefold.utils.validation import validate_path


def get_data_directory() -> Path:
    import platformdirs  # deferred: callers that pass their own paths never need it

    return platformdirs.user_data_path("abovefold", appauthor=False)


def get_default_store_path() -> Path:
    return get_data_directory() / "news.duckdb"


def get_default_model_directory() -> Path:
    return get_data_directory() / "model"


def resolve_encoder_name(encoder: str) -> str:
    """Return the absolute path if ``encoder`` is a directory, or else the Hugging Face name.

    Raises:
        ModelError: ``encoder`` looks like a mistyped path, which must not become a download.
    """
    path = validate_path(encoder, "encoder")
    if path.is_dir():
        return str(path.resolve())
    looks_local = encoder.startswith((".", "~")) or "\\" in encoder or encoder.endswith("/")
    if looks_local or len(path.parts) > 2 or path.is_absolute() or path.exists():
        raise ModelError(f"there is no encoder directory {encoder}")
    if len(path.parts) == 2 and path.parent.is_dir():
        raise ModelError(f"the directory {path.parent} has no encoder {path.name}")
    return encoder
