"""Follows actors through labels that have boxes but no identities in common."""

from dataclasses import replace
from itertools import count, pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.structures import Tube

_MIN_JOINED_OVERLAP = 0.7


def follow_actors(
    frames: np.ndarray, boxes: np.ndarray, max_steps: np.ndarray, min_overlap: float
) -> np.ndarray:
    """Number the actors, pairing each frame's boxes with the last frame's for the most overlap.

    Args:
        frames: (N,) rising integers.
        boxes: (N, 4) x1, y1, x2, y2 in pixels.
        max_steps: (N,) how many frames later an actor's next box may be.
    """
    boxes = boxes.astype(np.float32)
    actors = np.arange(len(frames))
    changes = np.flatnonzero(np.diff(frames)) + 1
    for (before, now), (_, after) in pairwise(pairwise([0, *changes.tolist(), len(frames)])):
        if frames[now] - frames[before] <= max_steps[before]:
            overlaps = _overlaps(boxes[before:now], boxes[now:after], min_overlap)
            old, new = linear_sum_assignment(overlaps, maximize=True)
            close = overlaps[old, new] >= min_overlap
            actors[now + new[close]] = actors[before + old[close]]
    return actors


@kernel
def _overlaps(first: np.ndarray, second: np.ndarray, least: float) -> np.ndarray:
    """(N, M) IoU, or 0 where that is below `least`."""
    overlaps = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            overlap = mean_iou(first, i, second, j, 1, 1.0)
            overlaps[i, j] = overlap if overlap >= least else 0.0
    return overlaps


def join_agreeing(first: list[Tube], second: list[Tube]) -> list[Tube]:
    """Put together two sources' tubes of one video, such as the parts that two people labelled.

    Annotations that agree where they overlap or meet are of one actor, and become one tube if
    their class is the same too. No other actors of the two sources share a number.
    """
    tubes, added = list(first), []
    known = {tube.actor for tube in first}
    spare = count(max((tube.actor or 0 for tube in first + second), default=0) + 1)
    actors: dict[int | None, int | None] = {None: None}
    for tube in second:
        agreement = [_agreement(other, tube) for other in tubes]
        close = [n for n in np.argsort(agreement)[::-1] if agreement[n] >= _MIN_JOINED_OVERLAP]
        if close and tubes[close[0]].actor is not None:
            actors.setdefault(tube.actor, tubes[close[0]].actor)
        if same := [n for n in close if tubes[n].label == tube.label]:
            old = tubes[same[0]]
            before = tube.boxes[: max(old.start - tube.start, 0)]
            boxes = np.concatenate([before, old.boxes, tube.boxes[old.end - tube.start :]])
            tubes[same[0]] = replace(old, start=min(old.start, tube.start), boxes=boxes)
        else:
            added.append(tube)
    for tube in added:
        if tube.actor not in actors:
            actors[tube.actor] = next(spare) if tube.actor in known else tube.actor
    return tubes + [replace(tube, actor=actors[tube.actor]) for tube in added]


def _agreement(first: Tube, second: Tube) -> float:
    """The mean IoU on the frames that two annotations share, or of the ends at which they meet."""
    early, late = (first, second) if first.start <= second.start else (second, first)
    shared = min(early.end, late.end) - late.start
    if shared < 0 or first.score is not None or second.score is not None:
        return 0.0
    row = late.start - early.start - (shared == 0)
    return mean_iou(early.boxes, row, late.boxes, 0, max(shared, 1), 1.0)
