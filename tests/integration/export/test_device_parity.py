"""The checks of ``check-cuda``."""

import numpy as np
import pytest
import torch

from abovefold import DeviceError
from abovefold_export.encoder_parity import EncoderParity
from abovefold_export.torch_export.device_parity import (
    DeviceCheckConfig,
    check_device,
    check_embeddings,
    check_serving,
    check_training,
)
from abovefold_export.torch_export.score_parity import ModelParity
from abovefold_trainer.training.early_stopping import EpochResult


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(run_cli):
    assert run_cli("check-cuda").out.endswith("All checks passed\n")


def test_every_check_runs(small_encoder):
    config = DeviceCheckConfig(architectures=("ncf",), encoder=small_encoder, epochs=1)
    first_words = [message.split()[0] for message in check_device("cpu", config)]
    assert first_words == ["Embedding:", "Training", "Serving", "All"]


def test_embedding_check_fails_on_one_differing_row():
    expected = np.eye(2, dtype=np.float32)
    assert "1.0000" in check_embeddings(expected, expected)
    with pytest.raises(DeviceError, match=r"this check failed: Embedding.*0\.9950"):
        check_embeddings(np.array([[1, 0], [0.1, 0.995]], np.float32), expected)


@pytest.mark.parametrize(
    "result",
    [EpochResult(3, 1.2), EpochResult(3, 0.8), EpochResult(0, 1.0), EpochResult(3, np.nan)],
)
def test_training_check_fails_on_a_different_loss_or_no_learning(result):
    cpu_result = EpochResult(3, 1.0)
    assert check_training("hybrid", EpochResult(2, 1.05), cpu_result).startswith("Training hybrid")
    with pytest.raises(DeviceError, match="this check failed: Training hybrid"):
        check_training("hybrid", result, cpu_result)


def test_serving_check_fails_on_different_scores():
    encoder_parity = EncoderParity(10, 1.0, 1.0)
    assert "CUDA" in check_serving("hybrid", "CUDA", ModelParity(encoder_parity, 0.01))
    with pytest.raises(DeviceError, match="serving hybrid differs from the CPU"):
        check_serving("hybrid", "CUDA", ModelParity(encoder_parity, 0.5))
