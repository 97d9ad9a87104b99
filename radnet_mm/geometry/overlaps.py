"""Intersection over union of boxes, tubelets and tubes. The arithmetic is float64."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.jit import kernel
from radnet_mm.structures import Tube


@kernel
def corner_iou(first: tuple, second: tuple, pad: float) -> float:
    """IoU of two (x1, y1, x2, y2) tuples whose sides measure `x2 - x1 + pad`; 0 if both are empty."""
    ax1, ay1, ax2, ay2 = first
    bx1, by1, bx2, by2 = second
    width = min(ax2, bx2) - max(ax1, bx1) + pad
    height = min(ay2, by2) - max(ay1, by1) + pad
    shared = width * height
    union = (ax2 - ax1 + pad) * (ay2 - ay1 + pad) + (bx2 - bx1 + pad) * (by2 - by1 + pad) - shared
    return shared / union if (width > 0) & (height > 0) & (union > 0) else 0.0


@kernel
def corners(boxes: np.ndarray, row: int) -> tuple:
    """One row of (N, 4) boxes as a tuple of float64."""
    return (
        np.float64(boxes[row, 0]),
        np.float64(boxes[row, 1]),
        np.float64(boxes[row, 2]),
        np.float64(boxes[row, 3]),
    )


@kernel
def mean_iou(
    first: np.ndarray, first_row: int, second: np.ndarray, second_row: int, count: int, pad: float
) -> float:
    """Mean IoU of `count` consecutive rows of two (N, 4) arrays, from the given rows on."""
    total = 0.0
    for k in range(count):
        total += corner_iou(corners(first, first_row + k), corners(second, second_row + k), pad)
    return total / count


class PackedTubes(NamedTuple):
    """N tubes in flat arrays, as kernels take them.

    Attributes:
        labels, starts, ends: (N,) int64; `ends` is one past the last frame.
        rows: (N,) int64, the row of each tube's first box.
        boxes: (M, 4) float32 pixels.
    """

    labels: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    rows: np.ndarray
    boxes: np.ndarray

    @classmethod
    def from_tubes(cls, tubes: Sequence[Tube]) -> 'PackedTubes':
        labels = np.array([tube.label for tube in tubes], np.int64)
        starts = np.array([tube.start for tube in tubes], np.int64)
        lengths = np.array([len(tube.boxes) for tube in tubes], np.int64)
        boxes = np.concatenate([np.empty((0, 4)), *(tube.boxes for tube in tubes)], dtype='float32')
        return cls(labels, starts, starts + lengths, np.cumsum(lengths) - lengths, boxes)

    @classmethod
    def from_boxes(cls, labels: np.ndarray, frames: np.ndarray, boxes: np.ndarray) -> 'PackedTubes':
        """Each of (N, 4) boxes as a tube of one frame."""
        frames = frames.astype(np.int64)
        boxes = np.array(boxes, np.float32, order='C')
        return cls(labels.astype(np.int64), frames, frames + 1, np.arange(len(frames)), boxes)

    def split_into_frames(self) -> 'PackedTubes':
        """Every box of these tubes, which `from_tubes` packed, as a tube of one frame."""
        lengths = self.ends - self.starts
        frames = np.arange(len(self.boxes)) + np.repeat(self.starts - self.rows, lengths)
        return self.from_boxes(np.repeat(self.labels, lengths), frames, self.boxes)

    def select(self, indices: np.ndarray) -> 'PackedTubes':
        labels, starts, ends, rows = (values[indices] for values in self[:4])
        return PackedTubes(labels, starts, ends, rows, self.boxes)


@kernel
def tube_iou(
    first: PackedTubes, i: int, second: PackedTubes, j: int, box_pad: float, time_pad: int
) -> float:
    """Temporal IoU of two tubes times their mean box IoU over the shared frames.

    A run of frames measures `last - first + time_pad`, as a side measures `x2 - x1 + box_pad`.
    """
    start = max(first.starts[i], second.starts[j])
    shared = min(first.ends[i], second.ends[j]) - start
    if shared - 1 + time_pad <= 0:
        return 0.0
    spanned = max(first.ends[i], second.ends[j]) - min(first.starts[i], second.starts[j])
    first_row = first.rows[i] + start - first.starts[i]
    second_row = second.rows[j] + start - second.starts[j]
    spatial = mean_iou(first.boxes, first_row, second.boxes, second_row, shared, box_pad)
    return spatial * ((shared - 1 + time_pad) / (spanned - 1 + time_pad))


def time_neighbours(
    tubes: PackedTubes, others: PackedTubes, min_iou: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Narrow down which `others` can reach `min_iou` with each tube, so long videos stay linear.

    Returns:
        `by_start` (M,), `first` (N,) and `stop` (N,): tube i need only be compared with
        `others[by_start[first[i]:stop[i]]]`.
    """
    by_start = np.argsort(others.starts, kind='stable')
    starts = others.starts[by_start]
    longest = (others.ends - others.starts).max(initial=1)
    earliest = tubes.starts - longest + 1
    if longest > 1 and min_iou > 0:
        # An earlier start stretches the frames spanned so far that temporal IoU falls short.
        reach = ((tubes.ends - tubes.starts) / min_iou).astype(np.int64) + 1
        earliest = np.maximum(earliest, tubes.ends - reach)
    return by_start, np.searchsorted(starts, earliest), np.searchsorted(starts, tubes.ends)
