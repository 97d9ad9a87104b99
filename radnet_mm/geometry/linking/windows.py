"""Links a video one window at a time, so that stages need only that window's frames."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from radnet_mm.geometry.actors import Actor, group_actors
from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.geometry.linking.presence import trim_by_presence
from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.structures import CameraPath, Tube

#: Start frames of a window. The last one has from half as many to half as many more.
WINDOW_FRAMES = 64
# An actor this near a window's edge may go on beyond it.
_SEAM_FRAMES = 4
_SEAM_IOU = 0.3
# An actor whom the linker knows by number may be hidden for longer.
HIDDEN_FRAMES = WINDOW_FRAMES // 2


class Window(NamedTuple):
    """The actors on the frames from `start` to before `end`."""

    start: int
    end: int
    next_start: int | None  # Of the next window, which overlaps by the tubelets' reach.
    actors: list[Actor]


class WindowLinker:
    """Runs a linker, ends its links after each window, and groups their tubes into actors.

    Args:
        linker: The linker's settings, and `arguments` those of its `start`.
        actor_iou: Tubes that overlap by this much follow one actor.
    """

    def __init__(
        self, linker: Any, actor_iou: float, num_classes: int, span: int, *arguments: Any
    ) -> None:
        # A piece of a tube may be short, and actors are trimmed in place of their classes.
        self._linker = replace(linker, min_length=1, trim=False).start(
            num_classes, span, *arguments
        )
        self._settings, self._actor_iou = linker, actor_iou
        self._num_classes, self._span = num_classes, span
        self._waiting: deque[tuple[np.ndarray, ...]] = deque()
        self._start = 0

    def push(self, boxes: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> list[Window]:
        """Take what a linker takes, and return the windows that are complete."""
        self._waiting += zip(boxes[:, None], scores[:, None], counts[:, None])
        windows = []
        while len(self._waiting) > 1.5 * WINDOW_FRAMES:
            following = self._start + WINDOW_FRAMES
            windows.append(self._link(WINDOW_FRAMES, following + self._span - 1, following))
        return windows

    def finish(self, num_frames: int) -> list[Window]:
        return [self._link(len(self._waiting), num_frames, None)] if self._waiting else []

    def _link(self, count: int, end: int, next_start: int | None) -> Window:
        tubelets = [self._waiting.popleft() for _ in range(count)]
        tubes = [tube for each in tubelets for tube in self._linker.push(*each)]
        start, self._start = self._start, self._start + count

        def may_be_long_enough(tube: Tube) -> bool:
            return (
                len(tube.boxes) >= min(self._settings.min_length, end)
                or 0 < start >= tube.start - _SEAM_FRAMES
                or (next_start is not None and tube.end >= next_start - _SEAM_FRAMES)
            )

        tubes = list(filter(may_be_long_enough, tubes + self._linker.finish(end)))
        actors = group_actors(tubes, self._num_classes, self._actor_iou)
        if self._settings.trim:
            parts = (trim_by_presence(each, tubelets, start, self._settings) for each in actors)
            actors = [part for some in parts for part in some if may_be_long_enough(part.tube)]
        return Window(start, end, next_start, actors)


@dataclass(eq=False)
class _Chain:
    """One actor's pieces so far."""

    pieces: list[Tube]
    score_sums: np.ndarray  # (classes,) over the frames of the pieces
    num_frames: int

    @property
    def scores(self) -> np.ndarray:
        return self.score_sums / self.num_frames


class ActorJoiner:
    """Joins each actor's pieces from window to window, and gives a tube for each of its classes.

    A class scores the mean over the pieces. A linker that trims also ends a tube where the
    action changes.
    """

    def __init__(self, linker: Any, camera: CameraPath | None = None) -> None:
        self._linker, self._camera = linker, camera
        self._open: list[_Chain] = []

    def push(self, window: Window) -> list[Tube]:
        """Take the next window, and return the tubes that ended."""
        earlier, chains = self._open, []
        for actor in sorted(window.actors, key=lambda actor: -actor.scores.sum()):
            chain = self._take_chain(earlier, actor) or _Chain([], 0 * actor.scores, 0)
            chain.pieces.append(actor.tube)
            chain.score_sums += actor.scores * len(actor.tube.boxes)
            chain.num_frames += len(actor.tube.boxes)
            chains.append(chain)
        self._open = [chain for chain in chains if _may_go_on(chain.pieces[-1], window)]
        ended = earlier + [chain for chain in chains if chain not in self._open]
        return [tube for chain in ended for tube in self._tubes(chain, window.end)]

    def under_way(self) -> list[Tube]:
        """The tubes that have not ended, as far as they are known."""
        return [tube for chain in self._open for tube in self._tubes(chain, WINDOW_FRAMES)]

    def _take_chain(self, chains: list[_Chain], actor: Actor) -> _Chain | None:
        """Remove and return the chain that this actor continues."""
        overlaps = [_continuity(chain.pieces[-1], actor.tube) for chain in chains]
        for index in np.argsort(overlaps)[::-1]:
            chain = chains[index]
            if overlaps[index] >= _SEAM_IOU and not (
                self._changes_action(chain, actor) or self._is_cut(chain.pieces[-1], actor.tube)
            ):
                return chains.pop(index)
        return None

    def _is_cut(self, before: Tube, after: Tube) -> bool:
        return bool(self._camera and self._camera.steps(before.end, after.start + 1).cuts.any())

    def _changes_action(self, chain: _Chain, actor: Actor) -> bool:
        # A short piece is no evidence.
        return min(chain.num_frames, len(actor.tube.boxes)) >= WINDOW_FRAMES // 4 and any(
            self._linker.is_idle(other[scores.argmax()], scores.max())
            for scores, other in ((chain.scores, actor.scores), (actor.scores, chain.scores))
        )

    def _tubes(self, chain: _Chain, num_frames: int) -> list[Tube]:
        first, last = chain.pieces[0], chain.pieces[-1]
        if last.end - first.start < min(self._linker.min_length, num_frames):
            return []
        frames = np.concatenate([np.arange(piece.start, piece.end) for piece in chain.pieces])
        known, rows = np.unique(frames, return_index=True)
        boxes = np.concatenate([piece.boxes for piece in chain.pieces])[rows]
        boxes = interpolate_boxes(known, boxes, np.arange(known[0], known[-1] + 1), self._camera)
        scores = chain.scores
        return [
            Tube(int(label), int(known[0]), boxes, float(scores[label]), first.actor)
            for label in np.flatnonzero((scores >= self._linker.min_score) & (scores > 0))
        ]


def _reach(piece: Tube) -> int:
    return _SEAM_FRAMES if piece.actor is None else HIDDEN_FRAMES


def _may_go_on(piece: Tube, window: Window) -> bool:
    return window.next_start is not None and piece.end >= window.next_start - _reach(piece)


def _continuity(before: Tube, after: Tube) -> float:
    """From 0 to 1: how well a piece of one window continues one of the window before."""
    latest = before.end + _reach(before) + _SEAM_FRAMES
    if not (before.start < after.start <= latest and after.end > before.end):
        return 0.0
    if before.actor is not None:
        return float(before.actor == after.actor)
    row = min(after.start, before.end - 1) - before.start
    return mean_iou(before.boxes, row, after.boxes, 0, 1, 1.0)
