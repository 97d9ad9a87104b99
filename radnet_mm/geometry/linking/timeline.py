"""What each actor does over time: overlapping clips, cut where the action changes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.geometry.linking.windows import HIDDEN_FRAMES, Window
from radnet_mm.structures import CameraPath, Tube

#: Turns an actor with one score, its presence, into (classes,) scores that sum to no more.
Judge = Callable[[Actor], np.ndarray]

# No single clip can rule a class out.
_DOUBT = 0.02
_MAX_CLIP_SECONDS = 2.7


def clip_frames(most: int, fps: float | None) -> int:
    """The length of a classifier's clips: at `most`, and less in video of a low rate."""
    return max(min(most, round(_MAX_CLIP_SECONDS * fps)), 2) if fps else most


@dataclass(eq=False)
class _Stretch:
    """One actor's frames since its action last changed, and the clips that were judged on them."""

    tube: Tube
    weights: np.ndarray  # (T, 2) the actor's presence and prominence on the tube's frames
    judged_to: int
    centres: list[float] = field(default_factory=list)
    scores: list[np.ndarray] = field(default_factory=list)  # Each (classes,).
    fits: list[np.ndarray] = field(default_factory=list)  # Log-probabilities, with "none" last.


class ActionTimeline:
    """Gives each stretch of one actor and one action a tube for each class that it may be.

    Args:
        linker: Its `min_score` and `min_length` apply. Without `trim`, no tube is cut.
        clip_frames: The length of a clip. Each begins about halfway through the one before.
        change_cost: A tube is cut where two actions explain its clips better than one, by this
            much log-probability. So one odd clip changes nothing, unless it is very sure.
    """

    def __init__(
        self, linker: Any, clip_frames: int, change_cost: float, camera: CameraPath | None = None
    ) -> None:
        self._linker, self._clip_frames, self._camera = linker, clip_frames, camera
        self._change_cost = change_cost if linker.trim else np.inf
        self._open: dict[int | None, _Stretch] = {}

    def push(self, window: Window, judge: Judge) -> list[Tube]:
        """Take the next window of numbered actors, and return the tubes that ended.

        `judge` is asked about frames from `clip_frames` before the window, to its end.
        """
        ended: list[Tube] = []
        for piece, (presence,), prominence in sorted(window.actors, key=lambda a: a.tube.start):
            weights = np.array([[presence, prominence]])
            stretch = self._open.get(piece.actor)
            if stretch and piece.start > stretch.tube.end + HIDDEN_FRAMES:
                ended += self._judge(stretch, window, judge) + self._tubes(stretch, window.end)
                stretch = None
            if stretch:
                self._extend(stretch, piece, weights)
            else:
                weights = weights.repeat(len(piece.boxes), 0)
                self._open[piece.actor] = _Stretch(piece, weights, piece.start)
        for number, stretch in list(self._open.items()):
            ended += self._judge(stretch, window, judge)
            if window.next_start is None or stretch.tube.end < window.next_start - HIDDEN_FRAMES:
                ended += self._tubes(self._open.pop(number), window.end)
        return ended

    def under_way(self) -> list[Tube]:
        """The tubes that have not ended, as far as they are known."""
        return [tube for stretch in self._open.values() for tube in self._tubes(stretch, 0)]

    def first_needed(self, end: int) -> int:
        """The earliest frame of any clip that is still to be judged, after a window's `end`."""
        reach = self._clip_frames - self._clip_frames // 4
        starts = [s.judged_to - reach if s.centres else s.tube.start for s in self._open.values()]
        return max(min([end, *starts]), end - self._clip_frames)

    def _extend(self, stretch: _Stretch, piece: Tube, weights: np.ndarray) -> None:
        tube = stretch.tube
        new = piece.boxes[max(tube.end - piece.start, 0) :]
        if piece.start > tube.end:
            ends, hidden = np.stack([tube.boxes[-1], new[0]]), np.arange(tube.end, piece.start)
            bridge = interpolate_boxes([tube.end - 1, piece.start], ends, hidden, self._camera)
            new = np.concatenate([bridge, new])
        stretch.tube = replace(tube, boxes=np.concatenate([tube.boxes, new]))
        stretch.weights = np.concatenate([stretch.weights, weights.repeat(len(new), 0)])

    def _judge(self, stretch: _Stretch, window: Window, judge: Judge) -> list[Tube]:
        """Judge the clips that are due, and return the tubes before any change of action."""
        length, last = self._clip_frames, stretch.tube.end
        ends = []
        if not stretch.centres:
            if len(stretch.tube.boxes) < length and last == window.next_start:
                return []  # Its first clip is not yet whole.
            stretch.judged_to = min(stretch.tube.start + length, last)
            ends.append(stretch.judged_to)
        count = round((last - stretch.judged_to) / (length / 2))
        ends += np.linspace(stretch.judged_to, last, count + 1)[1:].round().astype(int).tolist()
        ended = []
        for end in ends:
            first = stretch.tube.start
            start = max(end - length, first, window.start - length)
            if end <= start:  # The actor was hidden then, and those frames are gone.
                continue
            rows = slice(start - first, end - first)
            presence, prominence = stretch.weights[rows].mean(0)
            clip = replace(stretch.tube, start=start, boxes=stretch.tube.boxes[rows])
            scores = judge(Actor(clip, np.array([presence]), prominence))
            shares = scores / max(presence, 1e-9)
            stretch.judged_to = end
            stretch.centres.append((start + end) / 2)
            stretch.scores.append(scores)
            stretch.fits.append(np.log(np.append(shares, max(1 - shares.sum(), 0)) + _DOUBT))
            ended += self._cut(stretch)
        return ended

    def _cut(self, stretch: _Stretch) -> list[Tube]:
        """If the action has changed, take off and return what came before."""
        fits = np.array(stretch.fits)
        before = fits.cumsum(0)
        after = before[-1] - before
        gains = before.max(1) + after.max(1) - before[-1].max()
        if gains[index := int(gains.argmax())] <= self._change_cost:
            return []
        # The change is where the old action's lead runs out, between two clips' centres.
        lead = fits[index : index + 2, [before[index].argmax(), after[index].argmax()]] @ [1, -1]
        frame = round(np.interp(0, -lead, stretch.centres[index : index + 2]))
        tube, count = stretch.tube, index + 1
        rows = min(max(frame - tube.start, 1), len(tube.boxes) - 1)
        earlier = replace(tube, boxes=tube.boxes[:rows].copy())
        ended = self._tubes(replace(stretch, tube=earlier, scores=stretch.scores[:count]), tube.end)
        stretch.tube = replace(tube, start=tube.start + rows, boxes=tube.boxes[rows:])
        stretch.weights = stretch.weights[rows:]
        del stretch.centres[:count], stretch.scores[:count], stretch.fits[:count]
        return ended

    def _tubes(self, stretch: _Stretch, num_frames: int) -> list[Tube]:
        if not stretch.scores or len(stretch.tube.boxes) < min(self._linker.min_length, num_frames):
            return []
        scores = np.mean(stretch.scores, 0)
        return [
            replace(stretch.tube, label=int(label), score=float(scores[label]))
            for label in np.flatnonzero((scores >= self._linker.min_score) & (scores > 0))
        ]
