"""Trims an actor to where it does anything at all, for stages that will name the action."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.linking.tubelets import LinkSettings
from radnet_mm.geometry.overlaps import mean_iou

_MIN_IOU = 0.3
# Of the linker's. The sum of the classes has fewer dips to ignore than each has.
_COST_FRACTION = 0.5


def trim_by_presence(
    actor: Actor, tubelets: Sequence[tuple[np.ndarray, ...]], first: int, linker: Any
) -> list[Actor]:
    """The actor's stretches of action, with its scores scaled to each one's presence.

    A finder's classes flicker, so trimming each alone would cut a sure actor to pieces.

    Args:
        tubelets: For each start frame from `first`: boxes (1, N, span, 4), scores (1, N, C) and
            the (1,) count.
        linker: The settings whose trimming applies.
    """
    tube, span = actor.tube, tubelets[0][0].shape[2]
    starts = range(max(tube.start, first), min(tube.end - span + 1, first + len(tubelets)))
    presence, looked = np.zeros((len(starts), 1, 1), np.float32), np.zeros(len(starts), np.int64)
    for step, start in enumerate(starts):
        boxes, scores, (count,) = tubelets[start - first]
        own = tube.boxes[start - tube.start :]
        presence[step] = _presence(own, boxes[0].reshape(-1, 4), span, scores[0, :count])
        looked[step] = count > 0
    if not presence.any():
        return [actor]

    rules = LinkSettings(
        top_k=1,
        max_gap=len(starts),
        min_score=0,
        min_length=1,
        trim=True,
        trim_threshold=linker.trim_threshold,
        trim_cost=linker.trim_cost * _COST_FRACTION,
        trim_fraction=linker.trim_fraction,
    )
    trimmer, length = rules.start(1, span), len(starts) + span - 1
    runs = trimmer.push(np.zeros((len(starts), 1, span, 4)), presence, looked)
    runs += trimmer.finish(length)
    seen = np.flatnonzero(looked)
    if any(run.start <= seen[0] and run.end > seen[-1] + span - 1 for run in runs):
        return [actor]
    skipped, mean = starts[0] - tube.start, presence[seen].mean()
    return [
        Actor(
            replace(
                tube, start=starts[0] + run.start, boxes=tube.boxes[skipped:][run.start : run.end]
            ),
            np.minimum(actor.scores * (run.score or 0) / mean, 1),
        )
        for run in runs
    ]


@kernel
def _presence(own: np.ndarray, boxes: np.ndarray, span: int, scores: np.ndarray) -> float:
    """The largest sum of (N, C) scores among the (N * span, 4) tubelets that lie on `own`."""
    best = 0.0
    for row in range(len(scores)):
        total = 0.0
        for score in scores[row]:
            total += max(score, 0.0)
        if total > best and mean_iou(own, 0, boxes, row * span, span, 1.0) >= _MIN_IOU:
            best = total
    return min(best, 1.0)
