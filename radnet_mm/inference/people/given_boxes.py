"""A user's own detections or finished tracks, in place of a detector."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import group_actors
from radnet_mm.geometry.linking import ActorLinkSettings
from radnet_mm.geometry.linking.actors import checked_detections, suited_settings
from radnet_mm.inference.pipeline import Tubelets
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import VideoSource

_SAME_PERSON_IOU = 0.5


class GivenBoxes:
    """A `FinderStream`. Tracks are kept as they are, and detections are left to the linker.

    Args:
        persons: Boxes in the video's pixels, of any classes.
        numbers: The video's number of each frame that will be pushed.
    """

    def __init__(self, persons: VideoTubes, video: VideoSource, numbers: np.ndarray) -> None:
        rows = np.empty((0, 7)) if persons.detections is None else persons.detections
        is_tracked = not len(rows) or any(tube.actor is not None for tube in persons.everyone)
        last = max([rows[:, 0].max(initial=0), *(tube.start for tube in persons.everyone)])
        if last >= video.num_frames:
            raise InputError(
                f'{video.path} has {video.num_frames} frames, but its boxes reach frame {last:.0f} '
                '(counting from 0). Give the boxes of this very video.'
            )
        self._tracks = _tracks(persons.everyone, numbers) if is_tracked else None
        rows = checked_detections([] if is_tracked else rows, video.num_frames)
        # A frame that is skipped hands its boxes to the next, unless that has its own.
        frames = numbers.searchsorted(rows[:, 0])
        is_latest = rows[:, 0] == rows[frames.searchsorted(frames, 'right') - 1, 0]
        self._rows = np.column_stack([frames, rows[:, 1:]])[is_latest].astype(np.float32)
        self._next = 0

    def linker(self, settings: ActorLinkSettings, fps: float | None) -> Any:
        """What links these boxes. `settings` were chosen for another detector."""
        if self._tracks is None:
            return replace(settings, **suited_settings(self._rows, fps))
        return _Replay(tracks=self._tracks)

    def push(self, inputs: np.ndarray) -> list[Tubelets]:
        frames = np.arange(self._next, self._next + len(inputs) + 1, dtype=np.float32)
        self._next += len(inputs)
        each_frame = np.split(self._rows, self._rows[:, 0].searchsorted(frames))[1:-1]
        return [
            Tubelets(rows[None, :, None, 3:], rows[None, :, 2:3], np.array([len(rows)]))
            for rows in each_frame
        ]

    def finish(self) -> list[Tubelets]:
        return []

    def detections(self) -> None:
        """The tubes' boxes stand in."""


@dataclass(frozen=True)
class _Replay(ActorLinkSettings):
    """A linker that hands out finished tracks."""

    tracks: list[Tube] = field(default_factory=list)

    def start(self, *_: Any) -> Any:
        return _Replaying(self.tracks)


class _Replaying:
    def __init__(self, tracks: list[Tube]) -> None:
        self._tracks, self._first = tracks, 0

    def push(self, *_: np.ndarray) -> list[Tube]:
        return []

    def finish(self, num_frames: int) -> list[Tube]:
        """The tracks' parts since the last call."""
        first, self._first = self._first, num_frames
        self._tracks = [tube for tube in self._tracks if tube.end > first]
        return [
            replace(
                tube, start=start, boxes=tube.boxes[start - tube.start : num_frames - tube.start]
            )
            for tube in self._tracks
            if (start := max(tube.start, first)) < num_frames
        ]


def _tracks(tubes: list[Tube], numbers: np.ndarray) -> list[Tube]:
    """One tube for each actor and run of frames, on the frames `numbers`. Classes add up."""
    tubes = [replace(tube, score=1.0 if tube.score is None else tube.score) for tube in tubes]
    by_actor = defaultdict(list)
    for tube in tubes:
        by_actor[tube.actor].append(tube)
    spare = count(max((tube.actor or 0 for tube in tubes), default=0) + 1)
    if unnumbered := by_actor.pop(None, None):
        labelled = [replace(tube, label=tube.label + 1) for tube in unnumbered]  # Ignored are -1.
        num_classes = max(tube.label for tube in labelled) + 1
        for tube, scores, _ in group_actors(labelled, num_classes, _SAME_PERSON_IOU):
            by_actor[next(spare)] = [replace(tube, score=scores.sum())]
    tracks = []
    for actor, own in by_actor.items():
        first, stop = numbers.searchsorted([min(t.start for t in own), max(t.end for t in own)])
        shown = numbers[first:stop]
        boxes, scores = np.zeros((len(shown), 4), np.float32), np.zeros(len(shown))
        for tube in sorted(own, key=lambda tube: tube.score or 0):
            rows = slice(*shown.searchsorted([tube.start, tube.end]))
            boxes[rows] = tube.boxes[shown[rows] - tube.start]
            scores[rows] += tube.score or 0
        for part in Tube(0, int(first), boxes, actor=actor).parts(scores > 0):
            score = scores[part.start - first : part.end - first].clip(max=1).mean()
            tracks.append(replace(part, score=float(score)))
    return tracks
