"""Scoring: plain functions in `functional`, which needs no PyTorch, and MM's wrappers in `metrics`."""
