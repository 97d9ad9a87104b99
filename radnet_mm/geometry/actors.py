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
    prominence: float = 1.0  # Its size, as a fraction of the largest person's in the picture.

    def moved(self, frames: int, zoom: np.ndarray) -> 'Actor':
        """So many frames later, with each of a box's (4,) values multiplied by `zoom`."""
        tube = replace(self.tube, start=self.tube.start + frames, boxes=self.tube.boxes * zoom)
        return self._replace(tube=tube)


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


def with_prominence(actors: Sequence[Actor]) -> list[Actor]:
    """Compare each actor's size with the largest on the same frames. A doubtful one counts less."""
    first = min((actor.tube.start for actor in actors), default=0)
    largest = np.full(max((actor.tube.end for actor in actors), default=0) - first, 1e-6)
    sizes = [(each.tube.boxes[:, 2:] - each.tube.boxes[:, :2]).max(1) for each in actors]
    rows = [slice(actor.tube.start - first, actor.tube.end - first) for actor in actors]
    for actor, size, own in zip(actors, sizes, rows, strict=True):
        largest[own] = np.maximum(largest[own], size * min(actor.scores.sum(), 1))
    return [
        actor._replace(prominence=min(float(size.sum() / largest[own].sum()), 1))
        for actor, size, own in zip(actors, sizes, rows, strict=True)
    ]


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
