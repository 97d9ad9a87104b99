"""Tubes: of one actor, of one video, and of a data set."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Tube:
    """One actor doing one action over consecutive frames.

    Attributes:
        label: Index into the classes of the `TubeSet` that holds it.
        start: First frame, from 0.
        boxes: (T, 4) x1, y1, x2, y2 in pixels, one for each frame.
        score: Confidence, or None for an annotation.
    """

    label: int
    start: int
    boxes: np.ndarray
    score: float | None = None

    @property
    def end(self) -> int:
        """One past the last frame."""
        return self.start + len(self.boxes)


@dataclass(frozen=True, eq=False)
class VideoTubes:
    """The annotations or results of one video.

    Attributes:
        width, height: Size in pixels of the frames that the boxes refer to, if known.
        detections: (N, 7) frame, class, score, x1, y1, x2, y2; None if there are only tubes.
    """

    num_frames: int
    tubes: list[Tube] = field(default_factory=list)
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    detections: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class TubeSet:
    """The annotations or results of a data set, keyed by video name."""

    classes: list[str]
    videos: dict[str, VideoTubes]
    splits: dict[str, list[str]] = field(default_factory=dict)
