"""What video files and frame folders have in common."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.structures import CameraPath, Tube, VideoTubes
from radnet_mm.video.halving import halved, smallest_half
from radnet_mm.video.timing import ASSUMED_FPS, ROUNDING_SECONDS, Timing, check_rate

_PIXELS_AT_ONCE = 1 << 26


class VideoSource(ABC):
    """Upright RGB frames, counted from 0 in the order that a player shows them.

    A source holds no open file, so it can be pickled and shared between threads and processes.

    Attributes:
        width, height: Size in pixels, after the display rotation.
        pixel_aspect: How many times wider than high a player shows each pixel.
        camera: How the picture moves, if that is known. It then stands in for an estimate.
    """

    path: Path
    width: int
    height: int
    pixel_aspect = Fraction(1)
    camera: CameraPath | None = None
    _given_fps: float | None = None

    @property
    @abstractmethod
    def num_frames(self) -> int:
        """The frames that are really there, whatever a header claims."""

    @property
    def damage(self) -> str | None:
        """A message naming the file, if some of it is missing. The frames that are left serve."""
        return None

    @property
    def timing(self) -> Timing:
        """The source's own times, unless `fps` has been set."""
        return Timing(self._given_fps) if self._given_fps else self._own_timing()

    def _own_timing(self) -> Timing:
        return Timing()

    @property
    def fps(self) -> float | None:
        """Mean frames a second, or None if unknown. Setting it spaces the frames evenly."""
        return self.timing.fps

    @fps.setter
    def fps(self, fps: float | None) -> None:
        check_rate(fps)
        self._given_fps = fps

    @property
    def times(self) -> np.ndarray:
        """(T + 1,) rising seconds from 0: when each frame appears, and when the last one ends."""
        fps, uneven = self.timing
        return np.arange(self.num_frames + 1) / (fps or ASSUMED_FPS) if uneven is None else uneven

    def frame_at(self, seconds: float | np.ndarray) -> np.ndarray:
        """The frame that is showing at each of these times; `num_frames` from the end on."""
        return (self.times.searchsorted(np.add(seconds, ROUNDING_SECONDS), 'right') - 1).clip(min=0)

    def with_tubes(
        self, tubes: Iterable[Tube] = (), detections: np.ndarray | None = None
    ) -> VideoTubes:
        """Tubes and (N, 7) detections on these frames, with the video's length, size and times."""
        fps, uneven = self.timing
        size = self.width, self.height
        return VideoTubes(self.num_frames, list(tubes), *size, fps, detections, uneven)

    @property
    def keyframe_interval(self) -> float:
        """Mean frames from one place where decoding can start to the next."""
        return 1.0

    @abstractmethod
    def frames(self) -> Iterator[np.ndarray]:
        """Yield each frame in turn, as (H, W, 3) uint8."""

    @abstractmethod
    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        """Read frames whose indices are valid, distinct and rising."""

    def read(self, indices: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the (N, H, W, 3) uint8 frames at `indices`, which may repeat or be unordered."""
        order = [int(index) for index in indices]
        if not order:
            return np.empty((0, self.height, self.width, 3), np.uint8)
        distinct = sorted(set(order))
        for index in (distinct[0], distinct[-1]):
            if not 0 <= index < self.num_frames:
                raise InputError(f'{self.path}: has {self.num_frames} frames, so no frame {index}')
        found = dict(zip(distinct, self._read_sorted(distinct), strict=True))
        return np.stack([found[index] for index in order])

    def frames_at(self, indices: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
        """`read` in parts. Each seeks to a key frame, so they are as long as memory allows."""
        count = max(_PIXELS_AT_ONCE // (self.width * self.height), 1)
        for first in range(0, len(indices), count):
            yield from self.read(indices[first : first + count])

    def reduced(self, min_size: Sequence[int] | None) -> 'VideoSource':
        """This video at `smallest_half`. A file's decoder scales it, which is far quicker."""
        size = smallest_half((self.width, self.height), min_size)
        if size == (self.width, self.height):
            return self
        video = self._reduced(size)
        video.width, video.height = size
        video.camera = self.camera and self.camera.resized(self.width, self.height).resized(*size)
        return video

    def _reduced(self, size: tuple[int, int]) -> 'VideoSource':
        """A new source whose frames have this size."""
        return _HalvedVideo(self)


class DerivedVideo(VideoSource):
    """The same as another source, but for what a subclass changes."""

    #: Whether it does the same to a source of any size, which can then be reduced in its place.
    _suits_any_size = False

    def __init__(self, source: VideoSource) -> None:
        self.source, self.path, self.pixel_aspect = source, source.path, source.pixel_aspect
        self.width, self.height, self.camera = source.width, source.height, source.camera

    @property
    def num_frames(self) -> int:
        return self.source.num_frames

    @property
    def damage(self) -> str | None:
        return self.source.damage

    def _own_timing(self) -> Timing:
        return self.source.timing

    def frames(self) -> Iterator[np.ndarray]:
        return self.source.frames()

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return list(self.source.read(indices))

    def _reduced(self, size: tuple[int, int]) -> VideoSource:
        if not self._suits_any_size:
            return super()._reduced(size)
        video = copy.copy(self)
        video.source = self.source.reduced(size)
        return video


class _HalvedVideo(DerivedVideo):
    def frames(self) -> Iterator[np.ndarray]:
        return (halved(frame, (self.width, self.height)) for frame in self.source.frames())

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return [halved(frame, (self.width, self.height)) for frame in self.source.read(indices)]
