"""Running an exported folder through ONNX Runtime. The folder is untrusted data."""
