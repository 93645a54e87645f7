"""Records an encoder's intermediate activations on calibration texts."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto

from abovefold.model.encoder import build_encoder_inputs
from abovefold.model.session import CPU_PROVIDER, OnnxSession
from abovefold.utils.arrays import FloatArray
from abovefold_export.onnx_graph import make_float_value_info

_TEMPORARY_GRAPH_FILE = "calibration.onnx"


class ActivationRecorder:
    """Runs a float encoder with some of its intermediate tensors exposed as outputs.

    Args:
        model: An encoder with one output. It is left unchanged.
        tensor_names: The float32 tensors to record.
        token_ids: The tokenized calibration texts.
        directory: Where to write a temporary copy of the graph.
    """

    def __init__(
        self,
        model: ModelProto,
        tensor_names: Iterable[str],
        token_ids: Sequence[list[int]],
        directory: Path,
    ) -> None:
        self._tensor_names = sorted(set(tensor_names))
        self._token_ids = token_ids
        # A session that is created from bytes would keep another copy of the weights in memory.
        path = directory / _TEMPORARY_GRAPH_FILE
        model.graph.output.extend(make_float_value_info(name) for name in self._tensor_names)
        onnx.save_model(model, path)
        del model.graph.output[1:]
        self._session = OnnxSession(path, CPU_PROVIDER, threads=0)
        path.unlink()

    def iterate_activations(self) -> Iterator[dict[str, FloatArray]]:
        """Yield each text's activations by tensor name, with shape (tokens, channels).

        Each call runs the encoder again, so that only one text's activations are in memory.
        """
        for sequence in self._token_ids:
            _, *outputs = self._session.run(build_encoder_inputs([sequence]))
            yield {
                name: output.reshape(-1, output.shape[-1])
                for name, output in zip(self._tensor_names, outputs, strict=True)
            }

    def compute_channel_maxima(self) -> dict[str, FloatArray]:
        """Return the largest magnitude of each channel over all texts, by tensor name."""
        maxima: dict[str, FloatArray] = {}
        for activations in self.iterate_activations():
            for name, values in activations.items():
                text_maxima = np.abs(values).max(axis=0)
                maxima[name] = np.maximum(maxima.get(name, text_maxima), text_maxima)
        return maxima
