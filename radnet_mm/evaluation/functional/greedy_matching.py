"""The one matching loop. It serves frame-AP too, where a box is a tube of one frame."""

from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import PackedTubes, time_neighbours, tube_iou


class Matching(NamedTuple):
    """How N detections met M truths.

    Attributes:
        hits: (N, T) bool, for each threshold.
        near_own, near_any: (N,) bool; truth of its class, or of any, is near it in time. For
            single frames, near means on the same frame.
        on_other: (N,) bool; it reaches the first threshold with truth of another class.
        seen_as: (M,) the class of the best detection that reaches the first threshold, or -1.
    """

    hits: np.ndarray
    near_own: np.ndarray
    near_any: np.ndarray
    on_other: np.ndarray
    seen_as: np.ndarray


def match_greedily(
    ranked: PackedTubes,
    truth: PackedTubes,
    thresholds: tuple[float, ...],
    box_pad: int,
    time_pad: int,
    skips_taken: bool,
) -> Matching:
    """Match one video's detections, best first, at ascending positive `thresholds`."""
    by_start, first, stop = time_neighbours(ranked, truth, thresholds[0])
    count = len(ranked.labels)
    matching = Matching(
        hits=np.zeros((count, len(thresholds)), np.bool_),
        near_own=np.zeros(count, np.bool_),
        near_any=stop > first,
        on_other=np.zeros(count, np.bool_),
        seen_as=np.full(len(by_start), -1, np.int64),
    )
    rules = np.array(thresholds), float(box_pad), time_pad, skips_taken
    _match(ranked, truth, by_start, first, stop, *rules, matching)
    return matching


@kernel
def _match(
    ranked: PackedTubes,
    truth: PackedTubes,
    by_start: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    thresholds: np.ndarray,
    box_pad: float,
    time_pad: int,
    skips_taken: bool,
    out: Matching,
) -> None:
    taken = np.zeros((len(by_start), len(thresholds)), np.bool_)
    rivals = np.empty(len(by_start), np.int64)
    overlaps = np.empty(len(by_start), np.float64)
    for i in range(len(first)):
        count = 0
        for near in range(first[i], stop[i]):
            j = by_start[near]
            is_own = truth.labels[j] == ranked.labels[i]
            out.near_own[i] |= is_own
            overlap = tube_iou(ranked, i, truth, j, box_pad, time_pad)
            if overlap >= thresholds[0]:
                if out.seen_as[j] < 0:
                    out.seen_as[j] = ranked.labels[i]
                if is_own:
                    rivals[count], overlaps[count] = j, overlap
                    count += 1
                else:
                    out.on_other[i] = True
        for level in range(len(thresholds) if count else 0):
            best, best_overlap = -1, 0.0
            for rival in range(count):
                j, overlap = rivals[rival], overlaps[rival]
                if skips_taken and taken[j, level]:
                    continue
                if overlap > best_overlap or (overlap == best_overlap and j < best):
                    best, best_overlap = j, overlap
            if best_overlap >= thresholds[level] and not taken[best, level]:
                taken[best, level] = out.hits[i, level] = True
