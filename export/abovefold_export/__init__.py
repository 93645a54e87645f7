"""Writes the model directories that the SDK serves.

``torch_export`` exports training runs and sentence-transformers models, and needs torch.
``starter`` builds an untrained model from an ONNX encoder. Both use the modules at this level to
quantize and verify the encoder, and neither those modules nor ``starter`` import torch.
"""

# Imported first, to disable onnxruntime's telemetry before another library loads onnxruntime.
import abovefold  # noqa: F401
