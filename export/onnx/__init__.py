"""Reading, writing and running ONNX files."""
