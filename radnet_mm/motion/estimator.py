"""Measures a camera's path as the frames arrive."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.motion.registration import REFERENCE_SIZE, Thumbnail, likeness, register
from radnet_mm.motion.shake import corner_travel
from radnet_mm.structures import CameraPath
from radnet_mm.video.halving import smallest_half

# While the camera seems still, frames are compared with one this far back, so a slow pan adds up.
_HELD_FRAMES = 8


@dataclass(frozen=True)
class EstimatorSettings:
    """How a camera's path is measured.

    Attributes:
        min_motion: A camera that moves no corner by this many reference pixels stands still.
        cut_likeness: There is a cut where no motion fits, and the frames' correlation falls to
            less than this fraction of what it was. With 0 there is none.
    """

    min_motion: float = 0.4
    cut_likeness: float = 0.4

    def start(self, width: int, height: int) -> 'CameraTracker':
        """Begin on a video of this size in pixels."""
        return CameraTracker(self, width, height)

    def measure(self, frames: Iterable[np.ndarray]) -> CameraPath:
        """The path of a whole video's (H, W, 3) RGB frames."""
        tracker = None
        for frame in frames:
            tracker = tracker or self.start(frame.shape[1], frame.shape[0])
            tracker.push(frame)
        return tracker.path if tracker else CameraPath()


class CameraTracker:
    """Follows one video's camera. It holds two small frames, and the `path` so far."""

    def __init__(self, settings: EstimatorSettings, width: int, height: int) -> None:
        self.path = CameraPath(size=(width, height))
        self._size, self._cut_likeness = (width, height), settings.cut_likeness
        self._min_motion = settings.min_motion * math.sqrt(
            width * height / math.prod(REFERENCE_SIZE)
        )
        self._reference: Thumbnail | None = None
        self._earlier: Thumbnail | None = None
        self._held = 0

    def push(self, frame: np.ndarray) -> None:
        """Add the next (H, W, 3) uint8 RGB frame to the path. It may have been halved."""
        if frame.shape[1::-1] != smallest_half(self._size, frame.shape[1::-1]):
            raise InputError(
                f'Frame {len(self.path)} is {frame.shape[1]} x {frame.shape[0]} pixels, but the '
                f'video is {self._size[0]} x {self._size[1]}; resize it'
            )
        picture, reference = Thumbnail(frame, self._size), self._reference
        if picture.is_blank or reference is None:
            # The reference outlasts a flash or a fade, to tell whether the same shot comes back.
            self.path.append(None if len(self.path) else np.eye(3))
            self._reference = reference if picture.is_blank else picture
            return
        matrix = register(reference, picture)
        if matrix is None:
            # An actor close to the lens changes the picture as much as a cut, but not all at once.
            before = likeness(self._earlier, reference) if self._earlier else 1.0
            self.path.append(None, cut=likeness(reference, picture) < self._cut_likeness * before)
        elif corner_travel(matrix[:2] - np.eye(2, 3), *self._size).max() >= self._min_motion:
            self.path.append(matrix)
        else:
            self.path.append(np.eye(3))
            self._held += 1
            if self._held < _HELD_FRAMES:
                return
        self._earlier, self._reference, self._held = reference, picture, 0
