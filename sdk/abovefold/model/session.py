"""onnxruntime sessions and execution providers, with telemetry and thread spinning disabled."""

import io
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from abovefold.errors import DeviceError, ModelError, summarize_error
from abovefold.model.artifact import ModelArtifact
from abovefold.model.signatures import PRIOR_SCORE_GRAPH
from abovefold.types import DEVICES, Device
from abovefold.utils.validation import validate_choice

# onnxruntime reads this once, on import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()

ONNXRUNTIME_VERSION: str = onnxruntime.__version__
CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = "CUDAExecutionProvider"

_CUDA_INSTALL_HINT = (
    "it needs an NVIDIA GPU and driver, and: pip uninstall -y onnxruntime && "
    'pip install --force-reinstall "onnxruntime-gpu[cuda,cudnn]"'
)
_WARNING_SEVERITY = 2
_FATAL_SEVERITY = 4

logger = logging.getLogger(__name__)


class OnnxSession:
    """An inference session for one graph, given as a path or as serialized bytes."""

    def __init__(self, graph: Path | bytes, provider: str, *, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = _FATAL_SEVERITY  # failures are raised as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # TF32 rounds so coarsely that a text's embedding would depend on its batch.
        provider_options = {"use_tf32": "0"} if provider == CUDA_PROVIDER else {}
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=[(provider, provider_options)], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's errors have no narrower base class
            if provider == CUDA_PROVIDER:
                raise _make_cuda_error(summarize_error(error)) from error
            name = graph if isinstance(graph, Path) else "the graph"
            raise ModelError(f"{name} does not load: {summarize_error(error)}") from error
        # onnxruntime falls back to the CPU if a provider's libraries are missing.
        if provider not in self._session.get_providers():
            raise _make_cuda_error("the CUDA or cuDNN libraries did not load")
        self._input_names = [graph_input.name for graph_input in self._session.get_inputs()]

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        """Return the graph's outputs. ``inputs`` that it does not declare are ignored."""
        declared_inputs = {name: inputs[name] for name in self._input_names}
        outputs: list[NDArray[Any]] = self._session.run(None, declared_inputs)
        return outputs


def create_lazy_session(path: Path, provider: str, threads: int = 1) -> Callable[[], OnnxSession]:
    """Defer creating a session. The file is read now, in case its directory is replaced."""
    return cache(partial(OnnxSession, path.read_bytes(), provider, threads=threads))


def select_provider(device: Device, artifact: ModelArtifact) -> str:
    """Return the provider for ``device``. CUDA is selected only if it loads one of the graphs."""
    if validate_choice(device, "device", DEVICES) == "cpu":
        return CPU_PROVIDER
    try:
        if CUDA_PROVIDER not in onnxruntime.get_available_providers():
            raise _make_cuda_error("this onnxruntime build has no CUDA provider")
        with _suppress_onnxruntime_output():
            onnxruntime.preload_dlls()
            OnnxSession(artifact.verify_file(PRIOR_SCORE_GRAPH.filename), CUDA_PROVIDER)
    except DeviceError as error:
        if device == "cuda":
            raise
        logger.debug("Using the CPU: %s", error)
        return CPU_PROVIDER
    return CUDA_PROVIDER


def get_provider_device(provider: str) -> Device:
    return "cuda" if provider == CUDA_PROVIDER else "cpu"


@contextmanager
def _suppress_onnxruntime_output() -> Iterator[None]:
    """onnxruntime prints and logs each CUDA library that it cannot find."""
    onnxruntime.set_default_logger_severity(_FATAL_SEVERITY)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        # Its default value, since the previous one cannot be read.
        onnxruntime.set_default_logger_severity(_WARNING_SEVERITY)


def _make_cuda_error(reason: str) -> DeviceError:
    return DeviceError(f"cannot use CUDA ({reason}); {_CUDA_INSTALL_HINT}")
