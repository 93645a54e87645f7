"""The model directory, and inference on its ONNX graphs."""
