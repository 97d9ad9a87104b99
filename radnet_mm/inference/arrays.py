"""The few array operations that NumPy and PyTorch spell differently."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radnet_mm.geometry.nms import greedy_nms

#: A NumPy array, or a tensor on the network's device.
Array = Any


class Arrays:
    """Works on NumPy arrays. `radnet_mm.ops.tensors.Tensors` does the same on any device.

    Attributes:
        xp: The module with the functions that both libraries share.
    """

    xp: Any = np

    def put(self, array: np.ndarray) -> Array:
        """Take an array to the device."""
        return array

    def fetch(self, arrays: Sequence[Array]) -> Callable[[], list[np.ndarray]]:
        """Start to bring arrays back. Any thread may call the result, to wait for them."""
        return lambda: list(arrays)

    def arange(self, count: int) -> Array:
        return np.arange(count, dtype=np.int64)

    def contiguous(self, array: Array) -> Array:
        return np.ascontiguousarray(array)

    def windows(self, array: Array, length: int) -> Array:
        """View (N, ...) as (N - length + 1, ..., length)."""
        return sliding_window_view(array, length, axis=0)

    def largest(self, keys: Array, count: int) -> Array:
        """The `count` largest keys along the last axis, in descending order."""
        return np.sort(keys)[..., : -count - 1 : -1].copy()

    def greedy_nms(
        self, boxes: Array, order: Array, groups: Array, counts: Array, iou: float, max_keep: int
    ) -> tuple[Array, Array]:
        """Return (B, max_keep) positions in the first `counts` of `order` (B, M), and how many."""
        keep = np.zeros((len(order), max_keep), np.int64)
        kept_counts = np.zeros(len(order), np.int64)
        for clip, count in enumerate(counts):
            kept = greedy_nms(boxes[clip], order[clip, :count], groups[clip, :count], iou, max_keep)
            keep[clip, : len(kept)], kept_counts[clip] = kept, len(kept)
        return keep, kept_counts
