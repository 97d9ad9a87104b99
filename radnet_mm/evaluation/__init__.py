"""Scoring: plain functions in `functional`, which needs no PyTorch; MM wrappers in `metrics`."""
