"""A model as one ONNX file, from samples to scores."""
