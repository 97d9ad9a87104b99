"""Groups the tubes that follow one person. A detector gives one for each class that it suspects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.nms import tube_leaders
from radnet_mm.geometry.overlaps import PackedTubes
from radnet_mm.structures import Tube


class Actor(NamedTuple):
    """One person over a run of frames."""

    tube: Tube  # The best of the group, with its boxes moved to the group's mean.
    scores: np.ndarray  # (classes,) the best score of each class in the group, or 0.

    def moved(self, frames: int, zoom: np.ndarray) -> 'Actor':
        """So many frames later, with each of a box's (4,) values multiplied by `zoom`."""
        tube = replace(self.tube, start=self.tube.start + frames, boxes=self.tube.boxes * zoom)
        return Actor(tube, self.scores)


def group_actors(tubes: Sequence[Tube], num_classes: int, min_iou: float) -> list[Actor]:
    """Each scored tube, best first, takes the free ones whose tube IoU with it passes `min_iou`.

    Tubes that the linker gave to different actors stay apart.
    """
    ranked = sorted(tubes, key=lambda tube: -(tube.score or 0))
    leaders = tube_leaders(PackedTubes.from_tubes(ranked), min_iou)
    groups: dict[tuple[int, int | None], list[Tube]] = {}
    for leader, tube in zip(leaders.tolist(), ranked, strict=True):
        groups.setdefault((leader, tube.actor), []).append(tube)
    return [_merged(group, num_classes) for group in groups.values()]


def _merged(group: list[Tube], num_classes: int) -> Actor:
    best = group[0]
    sums, weights = np.zeros((len(best.boxes), 4)), np.zeros((len(best.boxes), 1))
    scores = np.zeros(num_classes)
    for tube in group:
        score = max(tube.score or 0, 1e-9)
        start, end = max(tube.start, best.start), min(tube.end, best.end)
        shared = slice(start - best.start, end - best.start)
        sums[shared] += score * tube.boxes[start - tube.start : end - tube.start].astype(float)
        weights[shared] += score
        scores[tube.label] = max(scores[tube.label], score)
    boxes = (sums / weights).astype(np.float32)
    return Actor(replace(best, boxes=boxes), scores)
