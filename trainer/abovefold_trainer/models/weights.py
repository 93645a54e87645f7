"""Weights under explicit keys.

``state_dict`` derives its keys from attribute names, so a rename would invalidate saved runs. Each
model's ``get_weights`` spells its keys instead, and those keys never change.
"""

from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

type Weights = dict[str, Tensor]


def add_key_prefix(prefix: str, weights: Mapping[str, Tensor]) -> Weights:
    return {prefix + key: tensor for key, tensor in weights.items()}


def serialize_weights(weights: Mapping[str, Tensor]) -> bytes:
    """Return a safetensors file. Tensors are copied, since the format rejects shared storage."""
    copies = {key: tensor.detach().to("cpu", copy=True) for key, tensor in weights.items()}
    return safetensors.torch.save(copies)


@torch.no_grad()
def load_weights(destination: Mapping[str, Tensor], source: Mapping[str, Tensor]) -> None:
    """Copy each tensor of ``source`` into the one with the same key in ``destination``.

    Raises:
        ValueError: The keys or the shapes differ.
    """
    if unmatched_keys := destination.keys() ^ source.keys():
        raise ValueError(f"the weight {min(unmatched_keys)!r} is missing or unexpected")
    for key, tensor in destination.items():
        if source[key].shape != tensor.shape:
            raise ValueError(
                f"the weight {key!r} has shape {list(source[key].shape)}, not {list(tensor.shape)}"
            )
        tensor.copy_(source[key])
