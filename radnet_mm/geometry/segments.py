"""Temporal overlap, sliding windows and suppression. Lengths have no +1."""

import heapq

import numpy as np

from radnet_mm.geometry.jit import kernel


def segment_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The tIoU of (..., 2) starts and ends, broadcast together; 0 where both are empty."""
    ends = np.minimum(first[..., 1], second[..., 1])
    shared = (ends - np.maximum(first[..., 0], second[..., 0])).clip(0)
    union = (first[..., 1] - first[..., 0]) + (second[..., 1] - second[..., 0]) - shared
    return shared / np.where(union > 0, union, 1)


def window_starts(num_rows: int, window: int, stride: int) -> np.ndarray:
    """First rows of sliding windows. The last ends with the video; a short video gets one."""
    last = max(num_rows - window, 0)
    return np.append(np.arange(0, last, stride), last)


def suppress_segments(
    times: np.ndarray, scores: np.ndarray, threshold: float, soft_sigma: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Greedy NMS whose time grows with the video's length, not with its square.

    Args:
        times: (N, 2) starts and ends, none empty.
        scores: (N,), none negative. Of equal scores the earlier row wins.
        threshold: A segment that overlaps a better one by more than this tIoU is dropped.
        soft_sigma: If given, a smaller overlap multiplies the score by exp(-tIoU ** 2 / sigma).

    Returns:
        The rows kept, best first, and their scores.
    """
    if not len(times):
        return np.empty(0, np.int64), np.empty(0)
    rows = np.argsort(times[:, 0])
    starts, ends = np.ascontiguousarray(times[rows].T, np.float64)
    ordered_scores = scores[rows].astype(np.float64)
    if soft_sigma:
        kept = _soft_nms(starts, ends, ordered_scores, rows, threshold, soft_sigma)
    else:
        order = np.argsort(rows)[np.argsort(-scores, kind='stable')]
        kept = _hard_nms(starts, ends, order, threshold)
    return rows[kept], ordered_scores[kept]


@kernel
def _iou(starts: np.ndarray, ends: np.ndarray, one: int, other: int) -> float:
    shared = max(min(ends[one], ends[other]) - max(starts[one], starts[other]), 0.0)
    return shared / ((ends[one] - starts[one]) + (ends[other] - starts[other]) - shared)


@kernel
def _hard_nms(
    starts: np.ndarray, ends: np.ndarray, order: np.ndarray, threshold: float
) -> np.ndarray:
    """`starts` rise. Returns those of the positions in `order` that stay."""
    longest = (ends - starts).max()
    alive = np.ones(len(starts), np.bool_)
    for best in order:
        if alive[best]:
            # A segment that starts further away than this cannot overlap enough.
            length = ends[best] - starts[best]
            reach = min(longest, length * (1.001 / max(threshold, 1e-9) - 1))
            first = np.searchsorted(starts, starts[best] - reach)
            for other in range(first, np.searchsorted(starts, starts[best] + reach)):
                alive[other] &= _iou(starts, ends, best, other) <= threshold
            alive[best] = True
    return order[alive[order]]


@kernel
def _soft_nms(
    starts: np.ndarray,
    ends: np.ndarray,
    scores: np.ndarray,
    ties: np.ndarray,
    threshold: float,
    sigma: float,
) -> np.ndarray:
    """`starts` rise. Lowers `scores` in place, and returns the positions kept, best first."""
    longest = (ends - starts).max()
    waiting = np.ones(len(starts), np.bool_)
    queue = [(-scores[position], ties[position], position) for position in range(len(starts))]
    heapq.heapify(queue)
    kept = []
    while queue:
        queued_score, tie, best = heapq.heappop(queue)
        if not waiting[best]:
            continue
        if -queued_score > scores[best]:
            heapq.heappush(queue, (-scores[best], tie, best))
            continue
        waiting[best] = False
        kept.append(best)
        first = np.searchsorted(starts, starts[best] - longest)
        for other in range(first, np.searchsorted(starts, ends[best])):
            if waiting[other] and ends[other] > starts[best]:
                overlap = _iou(starts, ends, best, other)
                waiting[other] = overlap <= threshold
                scores[other] *= np.exp(-overlap * overlap / sigma)
    return np.array(kept)
