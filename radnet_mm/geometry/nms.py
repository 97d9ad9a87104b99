"""Greedy non-maximum suppression. Only overlaps strictly above the threshold suppress."""

import numpy as np

from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import (
    PackedTubes,
    put_in_planes,
    sum_ious,
    time_neighbours,
    tube_iou,
)

_BLOCK = 32


def greedy_nms(
    tubelets: np.ndarray, order: np.ndarray, groups: np.ndarray, threshold: float, max_keep: int
) -> np.ndarray:
    """NMS on the mean IoU over K frames.

    Args:
        tubelets: (N, K, 4) x1, y1, x2, y2 in pixels.
        order: (M,) rows of `tubelets`, best first. A row may appear once for each group.
        groups: (M,) integers; only entries of one group suppress each other.
        max_keep: The search stops once this many are kept.

    Returns:
        The kept positions in `order`, ascending, as int64.
    """
    if len(order) != len(groups):
        raise ValueError(f'{len(order)} entries in order, but {len(groups)} groups')
    return _greedy_nms(
        np.ascontiguousarray(tubelets, np.float32).reshape(-1, 4),
        tubelets.shape[1],
        np.ascontiguousarray(order, np.int64),
        np.ascontiguousarray(groups, np.int64),
        float(threshold),
        min(int(max_keep), len(order)),
    )


@kernel
def _greedy_nms(
    boxes: np.ndarray,
    span: int,
    order: np.ndarray,
    groups: np.ndarray,
    threshold: float,
    max_keep: int,
) -> np.ndarray:
    # A group's kept entries lie in a chain of blocks, best first, each compared in one go.
    buckets = 1
    while buckets < max_keep:
        buckets *= 2
    following = np.full(max_keep + buckets, -1, np.int64)
    planes = np.empty((max_keep, span, 4, _BLOCK), np.float64)
    block_groups, sizes = np.empty(max_keep, np.int64), np.zeros(max_keep, np.int64)
    overlaps = np.empty(_BLOCK, np.float64)
    kept = np.empty(max_keep, np.int64)
    count = num_blocks = 0
    for position in range(len(order)):
        if count == max_keep:
            break
        group, row = groups[position], order[position] * span
        link, last, suppressed = max_keep + (group & (buckets - 1)), -1, False
        while following[link] >= 0 and not suppressed:
            link = following[link]
            if block_groups[link] == group:
                last = link
                sum_ious(boxes, row, span, planes[link], sizes[link], overlaps)
                for rival in range(sizes[link]):
                    suppressed |= overlaps[rival] / span > threshold
        if suppressed:
            continue
        if last < 0 or sizes[last] == _BLOCK:
            last = following[link] = num_blocks
            block_groups[last] = group
            num_blocks += 1
        put_in_planes(boxes, row, planes[last], sizes[last])
        sizes[last] += 1
        kept[count] = position
        count += 1
    return kept[:count]


def tube_nms(tubes: PackedTubes, order: np.ndarray, threshold: float) -> np.ndarray:
    """NMS on tube IoU within each class. `order` is (N,), best first; returns (N,) bool."""
    keep = np.ones(len(order), np.bool_)
    ranked_labels = tubes.labels[order]
    for label in np.flatnonzero(np.bincount(ranked_labels) > 1):
        members = order[ranked_labels == label]
        keep[members] = tube_leaders(tubes.select(members), threshold) == np.arange(len(members))
    return keep


def tube_leaders(ranked: PackedTubes, threshold: float) -> np.ndarray:
    """For each of N tubes, best first: the (N,) tube that suppresses it, or else itself."""
    return _tube_leaders(ranked, *time_neighbours(ranked, ranked, threshold), float(threshold))


@kernel
def _tube_leaders(
    ranked: PackedTubes, by_start: np.ndarray, first: np.ndarray, stop: np.ndarray, threshold: float
) -> np.ndarray:
    leaders = np.arange(len(by_start))
    for i in range(len(leaders)):
        if leaders[i] == i:
            for near in range(first[i], stop[i]):
                j = by_start[near]
                if j > i and leaders[j] == j and tube_iou(ranked, i, ranked, j, 1.0, 1) > threshold:
                    leaders[j] = i
    return leaders
