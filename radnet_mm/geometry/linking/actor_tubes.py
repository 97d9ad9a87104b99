"""From the tubelets that one actor was given to a box on every frame, and a tube for each class."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.camera_boxes import extend_steadily, fill_steadily, smooth_steadily
from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.linking.tubelets import LinkSettings
from radnet_mm.structures import CameraPath, Tube

# Tubelets become frames this many at a time, so that an actor who stays holds little but boxes.
_BATCH = 32


class Hits(NamedTuple):
    """N tubelets of one actor."""

    starts: np.ndarray  # (N,) rising start frames
    tubelets: np.ndarray  # (N, span, 4) float32
    scores: np.ndarray  # (N, C) float32
    skipped: np.ndarray  # (N,) how many frames the finder had been leaving between two tubelets

    def part(self, start: int, stop: int | None = None) -> 'Hits':
        rows = slice(start, stop)
        return Hits(self.starts[rows], self.tubelets[rows], self.scores[rows], self.skipped[rows])


class ActorTubes:
    """One actor's tubes, made as its tubelets arrive.

    Args:
        actions: What a tube must reach, and how it is trimmed.
        smoothing: How many frames each way a box is smoothed over.
        earliest: No tube begins before this frame.
    """

    def __init__(
        self, actor: int, actions: LinkSettings, camera: CameraPath, smoothing: int, earliest: int
    ) -> None:
        self.num_hits, self._smoothing = 0, smoothing
        self._actor, self._actions, self._camera, self._earliest = actor, actions, camera, earliest
        self._hits: list[Hits] = []
        self._num_waiting = 0
        self._piece: _WholePiece | _TrimmedPiece | None = None

    def push(self, hits: Hits) -> None:
        self._hits.append(hits)
        self.num_hits += len(hits.starts)
        self._num_waiting += len(hits.starts)

    def advance(self, promptly: bool = False) -> list[Tube]:
        """Settle the frames that no later tubelet can change, and return the tubes that ended."""
        if self._num_waiting < (2 if promptly else _BATCH):
            return []
        self._num_waiting = 1
        return self._settle(int(self._hits[-1].starts[-1]) - self._smoothing)

    def finish(self, stop: int, resume: int) -> list[Tube]:
        """End the tubes before frame `stop`. Those of later tubelets begin at `resume`."""
        tubes = self._settle(stop) if self._num_waiting else []
        tubes += self._piece.finish(stop) if self._piece else []
        self._piece, self._num_waiting, self._earliest = None, 0, resume
        return tubes

    def under_way(self, min_score: float) -> list[Tube]:
        """The tubes that have not ended, as far as their frames are settled."""
        return self._piece.under_way(min_score) if self._piece else []

    def _settle(self, stop: int) -> list[Tube]:
        hits = Hits(*map(np.concatenate, zip(*self._hits))) if self._hits[1:] else self._hits[0]
        span, skipped = hits.tubelets.shape[1], hits.skipped[:2].tolist()[-1]
        # These are all that bear on the frames that `advance` leaves.
        self._hits = [hits.part(-span - 1 - 2 * self._smoothing)]
        first = max(int(hits.starts[0]) - skipped, 0)
        end = int(hits.starts[-1]) + span + int(hits.skipped[-1])
        steps = self._camera.steps(first, end + 1)
        start, boxes, scores = _on_frames(
            *hits, *steps, self._smoothing, first, self._earliest, stop
        )
        if not len(boxes):
            return []
        self._earliest = start + len(boxes)
        kind = _TrimmedPiece if self._actions.trim else _WholePiece
        self._piece = self._piece or kind(self._actor, self._actions, start, scores.shape[1])
        return self._piece.push(boxes, scores)


class _WholePiece:
    """An actor's frames from `start` on, over all of which each class has its mean score."""

    def __init__(self, actor: int, actions: LinkSettings, start: int, num_classes: int) -> None:
        self._actor, self._actions, self._start = actor, actions, start
        self._boxes: list[np.ndarray] = []
        self._sums = np.zeros(num_classes)

    def push(self, boxes: np.ndarray, scores: np.ndarray) -> list[Tube]:
        self._boxes.append(boxes)
        self._sums += np.add.reduce(scores)
        return []

    def finish(self, num_frames: int) -> list[Tube]:
        return self._tubes(min(self._actions.min_length, num_frames), self._actions.min_score)

    def under_way(self, min_score: float) -> list[Tube]:
        return self._tubes(self._actions.min_length, min_score)

    def _tubes(self, min_length: int, min_score: float) -> list[Tube]:
        self._boxes = [boxes := np.concatenate(self._boxes)]
        if len(boxes) < min_length:
            return []
        # A score has float32's precision, so it is the same however its sum was split.
        means = (self._sums / len(boxes)).astype(np.float32).tolist()
        return [
            Tube(label, self._start, boxes, score, self._actor)
            for label, score in enumerate(means)
            if score >= min_score and score > 0
        ]


class _TrimmedPiece:
    """The same, cut to where each action is. ACT's linker does that, given one box a frame."""

    def __init__(self, actor: int, actions: LinkSettings, start: int, num_classes: int) -> None:
        self._actor, self._start = actor, start
        self._linker = actions.start(num_classes, span=1)

    def push(self, boxes: np.ndarray, scores: np.ndarray) -> list[Tube]:
        counts = np.ones(len(boxes), np.int64)
        return self._placed(self._linker.push(boxes[:, None, None], scores[:, None], counts))

    def finish(self, num_frames: int) -> list[Tube]:
        return self._placed(self._linker.finish(num_frames))

    def under_way(self, min_score: float) -> list[Tube]:
        return self._placed(self._linker.under_way(min_score))

    def _placed(self, tubes: list[Tube]) -> list[Tube]:
        return [replace(t, start=self._start + t.start, actor=self._actor) for t in tubes]


@kernel
def _on_frames(
    starts: np.ndarray,
    tubelets: np.ndarray,
    scores: np.ndarray,
    skipped: np.ndarray,
    matrices: np.ndarray,
    gaps: np.ndarray,
    cuts: np.ndarray,
    smoothing: int,
    first: int,
    earliest: int,
    stop: int,
) -> tuple[int, np.ndarray, np.ndarray]:
    """The first frame, (T, 4) boxes and (T, C) scores of `Hits`, from `earliest` to before `stop`.

    A frame has the mean of its tubelets. Where the finder skips frames, the actor reaches halfway
    to where it was not found, or to the end of the shot if that comes first.

    Args:
        matrices, gaps, cuts: The camera's steps from frame `first`, as far as that reach.
    """
    span, num_classes, length = tubelets.shape[1], scores.shape[1], len(cuts)
    boxes, means = np.zeros((length, 4)), np.zeros((length, num_classes))
    counts, is_dense = np.zeros(length), np.full(length, False)
    for n in range(len(starts)):
        for k in range(span):
            frame = starts[n] - first + k
            counts[frame] += 1
            is_dense[frame] = not skipped[n]
            for side in range(4):
                boxes[frame, side] += (tubelets[n, k, side] - boxes[frame, side]) / counts[frame]
            for label in range(num_classes):
                means[frame, label] += (scores[n, label] - means[frame, label]) / counts[frame]
    seen, unseen = starts[0] - first, starts[-1] - first + span
    fill_steadily(boxes, counts, matrices)
    smooth_steadily(boxes, is_dense, smoothing, matrices, gaps)
    extend_steadily(boxes, seen, unseen, matrices)
    _fill_scores(means, counts)

    before, after = skipped[min(1, len(starts) - 1)], skipped[-1]
    low = seen - before // 2 if starts[0] > before else 0
    high = unseen + (after + 1) // 2 if stop - first > unseen + after else stop - first
    for frame in range(length):
        # A tubelet is in the shot of its middle frame.
        if cuts[frame] and frame <= seen + span // 2:
            low = frame
        elif cuts[frame] and frame < stop - first:
            high = frame
            break
    low = max(low, earliest - first)
    high = max(high, low)
    return first + low, boxes[low:high].astype(np.float32), means[low:high]


@kernel
def _fill_scores(scores: np.ndarray, counts: np.ndarray) -> None:
    """Fill the rows of (T, C) whose count is 0: linearly, and held beyond both ends."""
    before = -1
    for after in range(len(counts) + 1):
        if after == len(counts) or counts[after]:
            low, high = after if before < 0 else before, before if after == len(counts) else after
            for frame in range(before + 1, after):
                fraction = (frame - before) / (after - before)
                for label in range(scores.shape[1]):
                    change = scores[high, label] - scores[low, label]
                    scores[frame, label] = scores[low, label] + fraction * change
            before = after
