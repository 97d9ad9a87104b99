"""Follows actors through labels that have boxes but no identities."""

from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import mean_iou


def follow_actors(
    labels: np.ndarray, frames: np.ndarray, boxes: np.ndarray, min_overlap: float = 0.1
) -> np.ndarray:
    """Number the actors, pairing each frame's boxes with the last frame's for the most overlap.

    Args:
        labels, frames: (N,) integers. An actor keeps its label, and skips no frame.
        boxes: (N, 4) x1, y1, x2, y2 in pixels.
    """
    order = np.lexsort((frames, labels))
    labels, frames, boxes = labels[order], frames[order], boxes[order].astype(np.float32)
    actors = np.arange(len(order))
    changes = np.flatnonzero((np.diff(labels) != 0) | (np.diff(frames) != 0)) + 1
    for (before, now), (_, after) in pairwise(pairwise([0, *changes.tolist(), len(order)])):
        if labels[before] == labels[now] and frames[before] + 1 == frames[now]:
            overlaps = _overlaps(boxes[before:now], boxes[now:after], min_overlap)
            old, new = linear_sum_assignment(overlaps, maximize=True)
            close = overlaps[old, new] > 0
            actors[now + new[close]] = actors[before + old[close]]
    return actors[np.argsort(order)]


@kernel
def _overlaps(first: np.ndarray, second: np.ndarray, least: float) -> np.ndarray:
    """(N, M) IoU, or 0 where that is below `least`."""
    overlaps = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            overlap = mean_iou(first, i, second, j, 1, 1.0)
            overlaps[i, j] = overlap if overlap >= least else 0.0
    return overlaps
