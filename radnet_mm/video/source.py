"""What video files and frame folders have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError

#: Frames a second of a source that has no times, such as a frame folder.
ASSUMED_FPS = 30.0


class VideoSource(ABC):
    """Upright RGB frames, counted from 0 in the order that a player shows them.

    A source holds no open file, so it can be pickled and shared between threads and processes.

    Attributes:
        width, height: Size in pixels, after the display rotation.
        fps: Mean frames a second, or None if the source does not say.
    """

    path: Path
    width: int
    height: int
    fps: float | None

    @property
    @abstractmethod
    def num_frames(self) -> int:
        """The frames that are really there, whatever a header claims."""

    @property
    def times(self) -> np.ndarray:
        """(T + 1,) rising seconds from 0: when each frame appears, and when the last one ends."""
        return np.arange(self.num_frames + 1) / (self.fps or ASSUMED_FPS)

    def frame_at(self, seconds: float | np.ndarray) -> np.ndarray:
        """The frame that is showing at each of these times; `num_frames` from the end on."""
        # Timestamps are rounded, most coarsely to milliseconds.
        return (self.times.searchsorted(np.add(seconds, 1e-3), side='right') - 1).clip(min=0)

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
