"""Picks the tubelets that each class may link: the best few after NMS."""

import numpy as np

from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import put_in_planes, sum_ious
from radnet_mm.geometry.ranking import POSITION_MASK, rank_key

_GONE = np.iinfo(np.int64).max


@kernel
def pick_candidates(
    boxes: np.ndarray,
    scores: np.ndarray,
    counts: np.ndarray,
    span: int,
    threshold: float,
    top_k: int,
    always: int,
    min_score: float,
) -> np.ndarray:
    """Run NMS for every start frame and class.

    All classes rank the same tubelets, so a kept tubelet's overlaps are computed once and shared,
    and taking the best `top_k` times needs no sort.

    Args:
        boxes: (S * N * span, 4) float32 pixels.
        scores: (S, N, C) float32. A score of -inf or NaN is never picked.
        counts: (S,) valid rows.
        always: Beyond this many, a candidate needs `min_score`.

    Returns:
        (S, C, top_k) int64 rows, best first, padded with -1.
    """
    num_starts, capacity, num_classes = scores.shape
    bits = scores.view(np.int32)
    picked = np.full((num_starts, num_classes, top_k), -1, np.int64)
    keys = np.empty(capacity, np.int64)
    planes = np.empty((span, 4, capacity), np.float64)
    overlaps = np.empty(capacity, np.float64)
    suppresses = np.empty((min(capacity, num_classes * top_k), capacity), np.bool_)
    slots = np.empty(capacity, np.int64)
    for start in range(num_starts):
        count = counts[start]
        for row in range(count):
            slots[row] = -1
            put_in_planes(boxes, (start * capacity + row) * span, planes, row)
        slots_used = 0
        for label in range(num_classes):
            best = _GONE
            for row in range(count):
                key = rank_key(np.int64(bits[start, row, label]), row)
                keys[row] = key if scores[start, row, label] > -np.inf else _GONE
                best = min(best, keys[row])
            for rank in range(top_k):
                if best == _GONE:
                    break
                winner = best & POSITION_MASK
                if rank >= always and scores[start, winner, label] < min_score:
                    break
                picked[start, label, rank] = winner
                if slots[winner] < 0:
                    slots[winner] = slots_used
                    box = (start * capacity + winner) * span
                    sum_ious(boxes, box, span, planes, count, overlaps)
                    for row in range(count):
                        suppresses[slots_used, row] = overlaps[row] / span > threshold
                    suppresses[slots_used, winner] = True
                    slots_used += 1
                slot = slots[winner]
                best = _GONE
                for row in range(count):
                    key = keys[row]
                    key = _GONE if suppresses[slot, row] else key
                    keys[row] = key
                    best = min(best, key)
    return picked
