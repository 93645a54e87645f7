"""The architectures, by name. Importing this module does not import torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from abovefold_trainer.models.base import AnyBuilder


@dataclass(frozen=True, kw_only=True)
class ArchitectureSpec:
    """Everything that the rest of the trainer knows about an architecture.

    Attributes:
        defaults: A value for each setting of ``TrainingConfig`` except ``arch``.
        search_space: The settings that ``tune`` varies.
        uses_text: Whether training needs the embedding of every article.
        is_pointwise: Whether it is a binary classifier of (user, article) pairs. If so, its scores
            are logits, and its builder implements ``build_labelled_dataset``.
        load_builder: Imports the architecture's torch code and returns its builder.
    """

    defaults: Mapping[str, Any]
    search_space: tuple[str, ...]
    uses_text: bool
    is_pointwise: bool
    load_builder: Callable[[], AnyBuilder]


_COMMON_DEFAULTS = {
    "prompt": None,
    "seed": 0,
    "device": "auto",
    "dimensions": 96,
    "validation_share": 0.2,
    "patience": 2,
}
_HYBRID_DEFAULTS = {
    **_COMMON_DEFAULTS,
    "encoder": "all-MiniLM-L6-v2",
    "epochs": 10,
    "batch_size": 64,
    "learning_rate": 4e-3,
    "weight_decay": 0.3,
}
PAPER_DEFAULTS: Mapping[str, Any] = {
    **_COMMON_DEFAULTS,
    "encoder": "paraphrase-mpnet-base-v2",
    "epochs": 50,
    "batch_size": 512,
    "learning_rate": 0.01,
    "weight_decay": 0.0,
}
_OPTIMIZER_SETTINGS = ("learning_rate", "weight_decay", "batch_size")


def _load_hybrid_builder() -> AnyBuilder:
    from abovefold_trainer.models.hybrid.builder import HybridBuilder

    return HybridBuilder()


def _load_ncf_builder(*, uses_text: bool, uses_category: bool) -> AnyBuilder:
    from abovefold_trainer.models.ncf.builder import NcfBuilder
    from abovefold_trainer.models.ncf.config import NcfConfig

    return NcfBuilder(NcfConfig(uses_text=uses_text, uses_category=uses_category))


def _make_ncf_spec(*, uses_text: bool, uses_category: bool) -> ArchitectureSpec:
    return ArchitectureSpec(
        defaults=PAPER_DEFAULTS,
        search_space=_OPTIMIZER_SETTINGS,
        uses_text=uses_text,
        is_pointwise=True,
        load_builder=partial(_load_ncf_builder, uses_text=uses_text, uses_category=uses_category),
    )


DEFAULT_ARCHITECTURE = "hybrid"
ARCHITECTURES: Mapping[str, ArchitectureSpec] = {
    "hybrid": ArchitectureSpec(
        defaults=_HYBRID_DEFAULTS,
        search_space=(*_OPTIMIZER_SETTINGS, "dimensions"),
        uses_text=True,
        is_pointwise=False,
        load_builder=_load_hybrid_builder,
    ),
    "ncf": _make_ncf_spec(uses_text=False, uses_category=False),
    "ncf-category": _make_ncf_spec(uses_text=False, uses_category=True),
    "ncf-sbert": _make_ncf_spec(uses_text=True, uses_category=False),
    "ncf-sbert-category": _make_ncf_spec(uses_text=True, uses_category=True),
}
