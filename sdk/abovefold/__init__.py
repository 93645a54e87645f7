"""An offline news recommender that reader apps embed."""

from abovefold.errors import (
    AbovefoldError,
    DeviceError,
    InputError,
    ModelError,
    StoreError,
    UnknownArticleError,
)
from abovefold.model.encoder import Encoder
from abovefold.recommender import Recommender
from abovefold.types import (
    AddResult,
    Article,
    Event,
    HistoryEntry,
    Info,
    Mute,
    Reason,
    Recommendation,
)

__all__ = [
    "AbovefoldError",
    "AddResult",
    "Article",
    "DeviceError",
    "Encoder",
    "Event",
    "HistoryEntry",
    "Info",
    "InputError",
    "ModelError",
    "Mute",
    "Reason",
    "Recommendation",
    "Recommender",
    "StoreError",
    "UnknownArticleError",
]
