"""Turns the numbered boxes of actors into tubes."""

from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import MAX_BOXES_A_FRAME, Budget, LimitError
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import checked_boxes
from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.structures import Tube, VideoTubes

_MIN_FOLLOWED_OVERLAP = 0.1


def tubes_from_track(
    label: int,
    frames: np.ndarray,
    boxes: np.ndarray,
    budget: Budget,
    max_step: int | np.ndarray = 1,
    times: np.ndarray | None = None,
    actor: int | None = None,
) -> list[Tube]:
    """Split a track at its gaps.

    Args:
        frames: (N,) integers from 0, in any order.
        boxes: (N, 4) x1, y1, x2, y2 in pixels.
        max_step: A box is joined by interpolation to one up to this many frames later; or (N,).
        times: The seconds of each frame of the video, if they are uneven.
    """
    if len(frames) == 0:
        return []
    order = np.argsort(frames, kind='stable')
    reach = (frames + max_step)[order]
    frames, boxes = frames[order], checked_boxes(boxes[order])
    steps = np.diff(frames)
    if not steps.all():
        frame = frames[1:][steps == 0][0]
        raise InputError(f'one actor has two boxes on frame {frame} (counting from 0)')
    cuts = [0, *(np.flatnonzero(frames[1:] > reach[:-1]) + 1).tolist(), len(frames)]
    budget.foresee(len(cuts) - 1)
    tubes = []
    for first, stop in pairwise(cuts):
        start, end = int(frames[first]), int(frames[stop - 1]) + 1
        budget.spend(end - start)
        dense = boxes[first:stop]
        if len(dense) < end - start:
            known, wanted = frames[first:stop], np.arange(start, end)
            if times is not None:
                known, wanted = times[known], times[wanted]
            dense = interpolate_boxes(known, dense, wanted)
        tubes.append(Tube(label, start, dense, actor=actor))
    return tubes


def actor_numbers(tubes: list[Tube]) -> list[int]:
    """Each tube's actor, or a number from 1 that no other has."""
    spare = count(max([0, *(tube.actor or 0 for tube in tubes)]) + 1)
    return [next(spare) if tube.actor is None else tube.actor for tube in tubes]


def rows_by(*keys: np.ndarray) -> list[np.ndarray]:
    """The rows that share each value of (N,) keys, by the last key first."""
    order = np.lexsort(keys)
    changes = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
    return np.split(order, changes) if len(order) else []


def video_from_rows(
    labels: np.ndarray,
    actors: np.ndarray,
    frames: np.ndarray,
    boxes: np.ndarray,
    budget: Budget,
    *,
    scores: np.ndarray | None = None,
    max_step: int | np.ndarray = 1,
    times: np.ndarray | None = None,
    follow: bool = False,
) -> VideoTubes:
    """`tubes_from_track` for each class and actor among N rows in any order.

    Args:
        actors: (N,) track ids. Boxes whose id is -1 are followed by overlap, or all with `follow`.
        scores: (N,) of results. Each row is then a detection, and each track also has tubes.
    """
    labels, actors, frames = (each.astype(np.int64) for each in (labels, actors, frames))
    tracks = np.full_like(actors, -1) if follow else actors
    steps = np.broadcast_to(max_step, frames.shape)
    tubes = []
    for rows in rows_by(labels, tracks):
        if scores is not None and tracks[rows[0]] < 0:
            continue
        parts = _actors_among(rows, tracks[rows[0]], frames, boxes, steps)
        for index, part in enumerate(parts):
            label, actor = int(labels[part[0]]), int(actors[part[0]])
            own = actor if actor >= 0 and (follow or not index) else None
            for tube in tubes_from_track(
                label, frames[part], boxes[part], budget, steps[part], times, own
            ):
                if scores is not None:
                    shown = part[slice(*frames[part].searchsorted([tube.start, tube.end]))]
                    tube = replace(tube, score=float(scores[shown].mean()))
                tubes.append(tube)
    if scores is None:
        return VideoTubes(0, tubes)
    detections = np.column_stack([frames, labels, scores, checked_boxes(boxes)])
    return VideoTubes(0, tubes, detections=detections.astype(np.float32))


def _actors_among(
    rows: np.ndarray, track: int, frames: np.ndarray, boxes: np.ndarray, steps: np.ndarray
) -> list[np.ndarray]:
    """Each actor's rows among those of one track id, in the order of their frames."""
    rows = rows[np.argsort(frames[rows], kind='stable')]
    if not np.diff(frames[rows]).all():
        _, once = np.unique(np.column_stack([frames[rows], boxes[rows]]), True, axis=0)
        if len(once) < len(rows):
            note('Boxes that are repeated exactly count once')
        rows = rows[once]
    most_at_once = 1 if len(rows) == 1 else np.unique(frames[rows], return_counts=True)[1].max()
    if len(rows) == 1 or (track >= 0 and most_at_once == 1):
        return [rows]
    if most_at_once > MAX_BOXES_A_FRAME:
        raise LimitError(f'the file passes the limit of {MAX_BOXES_A_FRAME:,} boxes a frame')
    from radnet_mm.geometry.tracking import follow_actors  # It loads Numba and SciPy.

    if track >= 0:
        note('Ids with several boxes on a frame were split into actors by overlap', f'id {track}')
    else:
        note('Boxes that are in no track were followed from frame to frame by overlap')
    least = 0.0 if track >= 0 else _MIN_FOLLOWED_OVERLAP
    followed = follow_actors(frames[rows], boxes[rows], steps[rows], least)
    return [rows[each] for each in rows_by(followed)]


def join_tubes(first: list[Tube], second: list[Tube]) -> list[Tube]:
    """`merge`'s way to join two sources' tubes of one video."""
    from radnet_mm.geometry.tracking import join_agreeing  # It loads Numba and SciPy.

    return join_agreeing(first, second)


def enclose_rotated(boxes: np.ndarray, degrees: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """The upright boxes around (N, 4) boxes turned clockwise by (N,) about (N, 2) points."""
    if not degrees.any():
        return np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    centres = (pivots @ [1, 1j])[:, None]
    points = boxes[:, [0, 2, 2, 0]] + 1j * boxes[:, [1, 1, 3, 3]]
    points = centres + (points - centres) * np.exp(1j * np.radians(degrees))[:, None]
    xs, ys = points.real, points.imag
    return np.stack([xs.min(axis=1), ys.min(axis=1), xs.max(axis=1), ys.max(axis=1)], axis=1)
