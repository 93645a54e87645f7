"""Frozen hyperparameters of the NCF architectures."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class NcfConfig:
    """One NCF variant. The sizes and the negative count are the paper's."""

    uses_text: bool
    uses_category: bool
    id_embedding_dim: int = 16
    layer_sizes: tuple[int, ...] = (128, 64, 32, 1)
    embedding_init_range: float = 0.05

    negative_count: int = 4  # per click
    max_sampling_attempts: int = 8  # a user who clicked nearly everything keeps false negatives
    adam_epsilon: float = 1e-8

    max_served_score: float = 3.0  # bounded, or an old favourite would outrank today's news
