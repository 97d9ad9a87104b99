"""Turns the numbered boxes of one actor into tubes."""

from itertools import pairwise

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import Budget
from radnet_mm.formats.reading import checked_boxes
from radnet_mm.structures import Tube


def tubes_from_track(
    label: int,
    frames: np.ndarray,
    boxes: np.ndarray,
    budget: Budget,
    max_step: int = 1,
    score: float | None = None,
) -> list[Tube]:
    """Split a track at its gaps.

    Args:
        frames: (N,) integers from 0, in any order.
        boxes: (N, 4) x1, y1, x2, y2 in pixels.
        max_step: Boxes up to this many frames apart are joined by linear interpolation.
    """
    if len(frames) == 0:
        budget.spend(0)
        return []
    order = np.argsort(frames, kind='stable')
    frames, boxes = frames[order], checked_boxes(boxes[order])
    steps = np.diff(frames)
    if not steps.all():
        frame = frames[1:][steps == 0][0]
        raise InputError(f'one actor has two boxes on frame {frame} (counting from 0)')
    cuts = [0, *(np.flatnonzero(steps > max_step) + 1).tolist(), len(frames)]
    tubes = []
    for first, stop in pairwise(cuts):
        start, end = int(frames[first]), int(frames[stop - 1]) + 1
        budget.spend(end - start)
        dense = boxes[first:stop]
        if len(dense) < end - start:
            every_frame = np.arange(start, end)
            dense = np.empty((end - start, 4), np.float32)
            for side in range(4):
                dense[:, side] = np.interp(every_frame, frames[first:stop], boxes[first:stop, side])
        tubes.append(Tube(label, start, dense, score))
    return tubes
