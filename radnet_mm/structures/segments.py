"""Temporal segments: of one video, and of a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from radnet_mm.structures.tubes import Tube, TubeSet, VideoTubes

#: Start and end in seconds, and the class's name.
NamedSegment = tuple[float, float, str]
UNNAMED = 'action'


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

    @classmethod
    def of_named(
        cls, segments: Mapping[str, Sequence[NamedSegment]], splits: dict[str, list[str]]
    ) -> 'SegmentSet':
        """Number the classes in alphabetical order."""
        classes = sorted({each[2] or UNNAMED for own in segments.values() for each in own})
        numbers = {label: number for number, label in enumerate(classes)}
        videos = {
            name: VideoSegments(
                np.array([each[:2] for each in own], np.float64).reshape(-1, 2),
                labels=np.array([numbers[each[2] or UNNAMED] for each in own], np.int64),
            )
            for name, own in segments.items()
        }
        return cls(classes, videos, splits)

    @property
    def annotated_splits(self) -> dict[str, list[str]]:
        """Those with any segment. ActivityNet lists its test videos, but with none."""
        return {
            split: names
            for split, names in self.splits.items()
            if any(len(self.videos[name]) for name in names)
        }

    def named(self, name: str) -> list[NamedSegment]:
        """The annotations of one video."""
        video = self.videos[name]
        pairs = zip(video.times.tolist(), np.asarray(video.labels))
        return [(start, end, self.classes[label]) for (start, end), label in pairs]

    def as_tubes(self) -> TubeSet:
        """An empty tube for each annotation, for code that needs only classes and splits."""
        box = np.zeros((1, 4), np.float32)
        videos = {
            name: VideoTubes(
                1, [Tube(label, 0, box) for label in np.asarray(video.labels).tolist()]
            )
            for name, video in self.videos.items()
        }
        return TubeSet(self.classes, videos, self.splits)
