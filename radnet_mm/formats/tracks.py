"""Turns the numbered boxes of one actor into tubes."""

from itertools import pairwise

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import Budget
from radnet_mm.formats.reading import checked_boxes, located
from radnet_mm.structures import Tube


def tubes_from_track(
    label: int,
    frames: np.ndarray,
    boxes: np.ndarray,
    budget: Budget,
    max_step: int = 1,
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
    budget.foresee(len(cuts) - 1)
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
        tubes.append(Tube(label, start, dense))
    return tubes


def tubes_from_rows(
    labels: np.ndarray,
    actors: np.ndarray,
    frames: np.ndarray,
    boxes: np.ndarray,
    budget: Budget,
    max_step: int = 1,
) -> list[Tube]:
    """`tubes_from_track` for each class and actor among N rows in any order."""
    order = np.lexsort((labels, actors))
    changes = np.flatnonzero((np.diff(labels[order]) != 0) | (np.diff(actors[order]) != 0)) + 1
    budget.foresee(len(changes))
    tubes = []
    for rows in np.split(order, changes) if len(order) else ():
        label = int(labels[rows[0]])
        with located(f'track {actors[rows[0]]}'):
            tubes += tubes_from_track(label, frames[rows], boxes[rows], budget, max_step)
    return tubes


def enclose_rotated(boxes: np.ndarray, degrees: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """The upright boxes around (N, 4) boxes turned clockwise by (N,) about (N, 2) points."""
    if not degrees.any():
        return boxes
    centres = (pivots @ [1, 1j])[:, None]
    points = boxes[:, [0, 2, 2, 0]] + 1j * boxes[:, [1, 1, 3, 3]]
    points = centres + (points - centres) * np.exp(1j * np.radians(degrees))[:, None]
    xs, ys = points.real, points.imag
    return np.stack([xs.min(axis=1), ys.min(axis=1), xs.max(axis=1), ys.max(axis=1)], axis=1)
