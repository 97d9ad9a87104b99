"""The recent frames of a video that is being read, for parts that look at them again."""

import math
from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from radnet_mm.video.in_memory import FramesInMemory

_MAX_PIXELS = 1920 * 1080
_MAX_UNPACKED_PIXELS = 1280 * 720


class FrameBuffer:
    """Holds frames from `first` on, reduced to 1080p's area if they are larger.

    Above 720p they are held with a quarter of their colour samples, as video files hold them.
    One thread may push while another takes and drops.
    """

    def __init__(self, width: int, height: int, fps: float | None) -> None:
        zoom = min(math.sqrt(_MAX_PIXELS / (width * height)), 1)
        self._packs, self._fps = width * height > _MAX_UNPACKED_PIXELS, fps
        step = 2 if self._packs else 1
        self._size = tuple(step * round(side * zoom / step) for side in (width, height))
        self._frames: deque[np.ndarray] = deque()
        self.first = 0

    def __len__(self) -> int:
        return len(self._frames)

    def push(self, frame: np.ndarray) -> None:
        """Add the next (H, W, 3) RGB frame."""
        if frame.shape[1::-1] != self._size:
            frame = cv2.resize(frame, self._size, interpolation=cv2.INTER_AREA)
        self._frames.append(cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420) if self._packs else frame)

    def until(self, end: int) -> FramesInMemory:
        """The frames from `first` to before `end`, as a video of their own."""
        kind = _PackedFrames if self._packs else FramesInMemory
        return kind([self._frames[index] for index in range(end - self.first)], self._fps)

    def drop_before(self, frame: int) -> None:
        while self.first < frame and self._frames:
            self._frames.popleft()
            self.first += 1


class _PackedFrames(FramesInMemory):
    """Frames in I420, which become RGB as they are read."""

    def __init__(self, frames: list[np.ndarray], fps: float | None) -> None:
        super().__init__(frames, fps)
        self.height = self.height * 2 // 3

    def frames(self) -> Iterator[np.ndarray]:
        return (cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_I420) for frame in self._frames)

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return [cv2.cvtColor(self._frames[index], cv2.COLOR_YUV2RGB_I420) for index in indices]
