"""The recent frames of a video that is being read, for parts that look at them again."""

import math
from collections import deque

import cv2
import numpy as np

from radnet_mm.video.in_memory import FramesInMemory

_MAX_PIXELS = 1920 * 1080


class FrameBuffer:
    """Holds frames from `first` on, reduced to 1080p's area if they are larger.

    One thread may push while another takes and drops.
    """

    def __init__(self, width: int, height: int, fps: float | None) -> None:
        zoom = min(math.sqrt(_MAX_PIXELS / (width * height)), 1)
        self._size, self._fps = (round(width * zoom), round(height * zoom)), fps
        self._frames: deque[np.ndarray] = deque()
        self.first = 0

    def __len__(self) -> int:
        return len(self._frames)

    def push(self, frame: np.ndarray) -> None:
        """Add the next (H, W, 3) RGB frame."""
        if frame.shape[1::-1] != self._size:
            frame = cv2.resize(frame, self._size, interpolation=cv2.INTER_AREA)
        self._frames.append(frame)

    def until(self, end: int) -> FramesInMemory:
        """The frames from `first` to before `end`, as a video of their own."""
        return FramesInMemory([self._frames[index] for index in range(end - self.first)], self._fps)

    def drop_before(self, frame: int) -> None:
        while self.first < frame and self._frames:
            self._frames.popleft()
            self.first += 1
