"""Intersection over union of boxes, tubelets and tubes. The arithmetic is float64."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.jit import kernel
from radnet_mm.structures import Tube


@kernel
def corner_iou(first: tuple, second: tuple, pad: float) -> float:
    """IoU of two (x1, y1, x2, y2) tuples whose sides measure `x2 - x1 + pad`; 0 if one is empty."""
    ax1, ay1, ax2, ay2 = first
    bx1, by1, bx2, by2 = second
    # These forms compile to single instructions; min() and max() add a test for NaN.
    width = (ax2 if ax2 < bx2 else bx2) - (ax1 if ax1 > bx1 else bx1) + pad
    height = (ay2 if ay2 < by2 else by2) - (ay1 if ay1 > by1 else by1) + pad
    shared = (width if width > 0 else 0.0) * (height if height > 0 else 0.0)
    union = (ax2 - ax1 + pad) * (ay2 - ay1 + pad) + (bx2 - bx1 + pad) * (by2 - by1 + pad) - shared
    return shared / (union if union > 1e-30 else 1e-30)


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


@kernel
def put_in_planes(boxes: np.ndarray, row: int, planes: np.ndarray, column: int) -> None:
    """Copy K rows of (M, 4) boxes into (K, 4, N) float64 planes, a layout that vectorises."""
    for k in range(len(planes)):
        for side in range(4):
            planes[k, side, column] = boxes[row + k, side]


@kernel
def sum_ious(
    boxes: np.ndarray, row: int, frames: int, planes: np.ndarray, count: int, totals: np.ndarray
) -> None:
    """Sum the IoUs of `frames` rows of boxes with the start of `count` tubelets in planes."""
    for n in range(count):
        totals[n] = 0.0
    for k in range(frames):
        box = corners(boxes, row + k)
        for n in range(count):
            other = planes[k, 0, n], planes[k, 1, n], planes[k, 2, n], planes[k, 3, n]
            totals[n] += corner_iou(box, other, 1.0)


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
