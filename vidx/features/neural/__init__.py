"""Pretrained networks: finding their files, and running them on ONNX Runtime or on torch."""
