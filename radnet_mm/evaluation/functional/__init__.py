"""Scoring on NumPy arrays."""
