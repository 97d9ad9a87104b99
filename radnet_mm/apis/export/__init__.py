"""The steps of `export_onnx`."""
