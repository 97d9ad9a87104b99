"""Tubes: of one actor, of one video, and of a data set."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

#: The label of someone whose action is not labelled.
IGNORED = -1
#: For results and checkpoints that carry no threshold.
DEFAULT_THRESHOLD = 0.3


@dataclass(frozen=True, eq=False)
class Tube:
    """One actor doing one action over consecutive frames.

    Attributes:
        label: Index into the classes of the `TubeSet` that holds it, or `IGNORED`.
        start: First frame, from 0.
        boxes: (T, 4) x1, y1, x2, y2 in pixels, one for each frame.
        score: Confidence, or None for an annotation.
        actor: Who it is, if known: a number that the video's tubes of one person share.
    """

    label: int
    start: int
    boxes: np.ndarray
    score: float | None = None
    actor: int | None = None

    @property
    def end(self) -> int:
        """One past the last frame."""
        return self.start + len(self.boxes)

    @property
    def ignore(self) -> bool:
        """Whether this is one of a video's `ignored` people."""
        return self.label == IGNORED

    def parts(self, keep: np.ndarray) -> list['Tube']:
        """A tube for each run of the frames that (T,) bool `keep` marks."""
        edges = np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2).tolist()
        return [replace(self, start=self.start + a, boxes=self.boxes[a:b]) for a, b in edges]


@dataclass(frozen=True, eq=False)
class VideoTubes:
    """The annotations or results of one video.

    Attributes:
        width, height: Size in pixels of the frames that the boxes refer to, if known.
        detections: (N, 7) frame, class, score, x1, y1, x2, y2; None if there are only tubes.
        times: (num_frames + 1,) seconds at which each frame appears, and the last one ends; None
            if the frames are `1 / fps` apart.
        length_assumed: Whether `num_frames` is only where the last box ends.
        ignored: People whose action is not labelled. They are not among `tubes`. A detection on
            them is neither right nor wrong, and training takes no negatives from them.
        model_labelled: Whether a model made these annotations, corrected since or not.
    """

    num_frames: int
    tubes: list[Tube] = field(default_factory=list)
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    detections: np.ndarray | None = None
    times: np.ndarray | None = None
    length_assumed: bool = False
    ignored: list[Tube] = field(default_factory=list)
    model_labelled: bool = False

    @property
    def everyone(self) -> list[Tube]:
        """The tubes, and then the ignored people."""
        return [*self.tubes, *self.ignored]

    def with_everyone(self, everyone: Iterable[Tube]) -> 'VideoTubes':
        """The same video with other tubes and ignored people."""
        everyone = list(everyone)
        tubes = [tube for tube in everyone if not tube.ignore]
        return replace(self, tubes=tubes, ignored=[tube for tube in everyone if tube.ignore])

    def seconds(self, frame: int) -> float | None:
        """When a frame appears, or for `num_frames` when the video ends; None if unknown."""
        if self.times is not None:
            return float(self.times[min(frame, len(self.times) - 1)])
        return frame / self.fps if self.fps else None

    def resized(self, width: int | None, height: int | None) -> 'VideoTubes':
        """The same boxes on frames of another size; unchanged if either size is unknown."""
        if not (width and height and self.width and self.height):
            return self
        if (width, height) == (self.width, self.height):
            return self
        scale = np.array([width / self.width, height / self.height] * 2, np.float32)
        scaled = self.with_everyone(
            replace(tube, boxes=tube.boxes.astype(np.float32) * scale) for tube in self.everyone
        )
        detections = self.detections
        if detections is not None:
            detections = detections.astype(np.float32)
            detections[:, 3:] *= scale
        return replace(scaled, width=width, height=height, detections=detections)

    def frame_boxes(self, min_score: float, from_detections: bool) -> np.ndarray:
        """(N, 5) frame and box, of the detections or else the tubes, that score `min_score`."""
        if from_detections and self.detections is not None and len(self.detections):
            return self.detections[self.detections[:, 2] >= min_score][:, [0, 3, 4, 5, 6]]
        rows = [
            np.column_stack([np.arange(tube.start, tube.end), tube.boxes])
            for tube in self.everyone
            if tube.score is None or tube.score >= min_score
        ]
        return np.concatenate([np.empty((0, 5)), *rows])

    def as_detections(self) -> np.ndarray:
        """`detections`, or if there are only tubes, their boxes with their scores in that form."""
        if self.detections is not None:
            return self.detections
        rows = [
            (frame, tube.label, tube.score or 0, *box)
            for tube in self.tubes
            for frame, box in enumerate(tube.boxes.tolist(), tube.start)
        ]
        return np.array(rows, np.float32).reshape(-1, 7)

    def relabelled(self, new_labels: np.ndarray) -> 'VideoTubes':
        """Give class c the index `new_labels[c]`, or drop it where that is negative."""
        if np.array_equal(new_labels, np.arange(len(new_labels))):
            return self
        tubes = [
            replace(tube, label=int(new_labels[tube.label]))
            for tube in self.tubes
            if new_labels[tube.label] >= 0
        ]
        detections = self.detections
        if detections is not None:
            labels = new_labels[detections[:, 1].astype(np.intp)]
            detections = detections[labels >= 0]
            detections[:, 1] = labels[labels >= 0]
        return replace(self, tubes=tubes, detections=detections)


@dataclass(frozen=True, eq=False)
class TubeSet:
    """The annotations or results of a data set, keyed by video name.

    Attributes:
        threshold: For results, the score from which their model's tubes are shown, if it has one.
    """

    classes: list[str]
    videos: Mapping[str, VideoTubes]
    splits: dict[str, list[str]] = field(default_factory=dict)
    threshold: float | None = None

    def shown_from(self, min_score: float | None = None) -> float:
        """The score from which results count: `min_score`, or their own, or the default."""
        return next(s for s in (min_score, self.threshold, DEFAULT_THRESHOLD) if s is not None)

    @property
    def has_scores(self) -> bool:
        """Whether these are results rather than annotations."""
        return any(
            (video.detections is not None and len(video.detections) > 0)
            or any(tube.score is not None for tube in video.tubes)
            for video in self.videos.values()
        )
