"""Who is in view now. Tubes lag behind the finder, so each is followed on to its newest boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.nms import greedy_nms
from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.geometry.ranking import best_first
from radnet_mm.structures import Tube

_NMS_THRESHOLD = 0.4
_MIN_FOLLOWED_IOU = 0.2
_MAX_PEOPLE = 200


class Look(NamedTuple):
    """The people whom a finder saw on one frame, surest first."""

    frame: int
    boxes: np.ndarray  # (N, 4) float32
    scores: np.ndarray  # (N,)


def look_at(start: int, tubelets: np.ndarray, scores: np.ndarray, min_score: float) -> Look:
    """The last frame of (N, span, 4) tubelets whose (N, C) scores add up to `min_score`."""
    totals = np.minimum(scores.clip(min=0).sum(1), 1)
    order = best_first(totals)[: np.count_nonzero(totals >= min_score)]
    boxes = tubelets[:, -1:].astype(np.float32)
    kept = order[greedy_nms(boxes, order, np.zeros_like(order), _NMS_THRESHOLD, _MAX_PEOPLE)]
    return Look(start + tubelets.shape[1] - 1, boxes[kept, 0], totals[kept])


def tubes_of_people(looks: Sequence[Look], tubes: Sequence[Tube]) -> list[list[Tube]]:
    """For each person of the last look, the tubes that lead to them, best first."""
    own: list[list[Tube]] = [[] for _ in looks[-1].boxes]
    rows: dict[bytes, int | None] = {}  # An actor's tubes of all classes end on one box.
    for tube in sorted(tubes, key=lambda tube: -(tube.score or 0)):
        if (key := tube.boxes[-1].tobytes()) not in rows:
            rows[key] = _follow(tube, looks)
        row = rows[key]
        if row is not None and all(other.actor == tube.actor for other in own[row]):
            own[row].append(tube)
    return own


def _follow(tube: Tube, looks: Sequence[Look]) -> int | None:
    box, row = np.ascontiguousarray(tube.boxes[-1:], np.float32), None
    for look in [look for look in looks if look.frame >= tube.end] or [looks[-1]]:
        overlaps = [mean_iou(box, 0, look.boxes, n, 1, 1.0) for n in range(len(look.boxes))]
        row = int(np.argmax(overlaps)) if max(overlaps, default=0) >= _MIN_FOLLOWED_IOU else None
        box = box if row is None else look.boxes[row : row + 1]
    return row
