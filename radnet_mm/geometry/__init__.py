"""Overlaps, NMS and linking on NumPy arrays, compiled by Numba on first use.

A box's side measures `x2 - x1 + 1`, as in ACT, unless a function takes `pad`.
"""
