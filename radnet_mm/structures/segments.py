"""Temporal segments: of one video, and of a data set."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class VideoSegments:
    """The annotations, proposals or temporal detections of one video.

    Attributes:
        times: (N, 2) start and end in seconds.
        scores: (N,), or None for annotations.
        labels: (N,) indices into the classes of the `SegmentSet`, or None for proposals.
        duration: The video's length in seconds, if known.
    """

    times: np.ndarray
    scores: np.ndarray | None = None
    labels: np.ndarray | None = None
    duration: float | None = None

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: np.ndarray | slice) -> 'VideoSegments':
        """Some of the segments, by index or mask."""
        scores, labels = (
            None if each is None else each[rows] for each in (self.scores, self.labels)
        )
        return VideoSegments(self.times[rows], scores, labels, self.duration)

    def best_first(self) -> 'VideoSegments':
        """Sorted by falling score; equal scores keep their order."""
        return self if self.scores is None else self.take(np.argsort(-self.scores, kind='stable'))


@dataclass(frozen=True, eq=False)
class SegmentSet:
    """The temporal annotations or results of a data set, keyed by video name."""

    classes: list[str]
    videos: dict[str, VideoSegments]
    splits: dict[str, list[str]] = field(default_factory=dict)
