"""Device selection and Lightning Fabric set-up, for one process or for torchrun."""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from torch import Tensor

from abovefold.errors import DeviceError, InputError
from abovefold.types import Device


def resolve_device(device: Device) -> str:
    """Return "cuda" or "cpu". Raise ``DeviceError`` if ``device`` is "cuda" and unavailable."""
    if device != "cpu" and torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        reason = "it finds no GPU or driver" if torch.version.cuda else "it is a CPU-only build"
        raise DeviceError(
            f"torch {torch.__version__} cannot use CUDA: {reason}; "
            "training on CUDA needs an NVIDIA GPU, its driver and a CUDA build of torch"
        )
    return "cpu"


def create_single_device_fabric(device: Device) -> Fabric:
    if TorchElasticEnvironment.detect():
        raise InputError("only `abovefold train` can run under torchrun")
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    # An explicit environment stops Fabric from looking for a SLURM or MPI job to join.
    return Fabric(accelerator=resolve_device(device), devices=1, plugins=LightningEnvironment())


@contextmanager
def distributed_context(device: Device) -> Iterator[Fabric]:
    """Yield a Fabric over all the processes that torchrun started, or else over this one."""
    if not TorchElasticEnvironment.detect():
        yield create_single_device_fabric(device)
        return
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    accelerator = resolve_device(device)
    local_process_count = int(os.environ["LOCAL_WORLD_SIZE"])
    if accelerator == "cuda" and local_process_count > torch.cuda.device_count():
        raise DeviceError(
            f"torchrun started {local_process_count} processes on a machine with "
            f"{torch.cuda.device_count()} GPU(s)"
        )
    node_count, remainder = divmod(int(os.environ["WORLD_SIZE"]), local_process_count)
    if remainder:
        raise InputError("torchrun must start the same number of processes on each machine")
    fabric = Fabric(
        accelerator=accelerator,
        strategy="ddp",
        devices=local_process_count,
        num_nodes=node_count,
        plugins=TorchElasticEnvironment(),
    )
    fabric.launch()
    if not fabric.is_global_zero:  # only the first process reports progress
        logging.getLogger("abovefold_trainer").setLevel(logging.ERROR)
    yield fabric
    fabric.barrier()


def shard_indices(indices: Tensor, fabric: Fabric) -> Tensor:
    """Return this process's shard. Shards are padded to equal size, or collectives would hang."""
    if padding_size := -len(indices) % fabric.world_size:
        indices = torch.cat([indices, indices[:1].expand(padding_size)])
    return indices[fabric.global_rank :: fabric.world_size]


def create_autocast_context(
    device: torch.device, enabled_device_types: Collection[str]
) -> AbstractContextManager[object]:
    """Use bfloat16, which needs no loss scaling. The attention weights would overflow float16."""
    if device.type not in enabled_device_types:
        return nullcontext()
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return nullcontext()
    return torch.autocast(device.type, torch.bfloat16)
