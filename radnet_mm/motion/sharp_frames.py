"""Shows a network a sharp neighbour in place of a frame that the camera's shake has blurred."""

from collections import deque

import cv2
import numpy as np

from radnet_mm.structures import CameraPath
from radnet_mm.video.steady import NEARNESS, centre_shifts, frame_blur, on_pixel_centres

# The mean shift over this many frames is a pan, and no longer shake.
_PAN_FRAMES = 16
# A followed actor is misplaced by the pan for each frame of distance. This weighs it against blur.
_PAN_WEIGHT = 0.5


class SharpFrames:
    """Replaces frames as they come, `reach + 1` frames late. A neighbour is moved into place.

    Args:
        camera: The path, which must cover the frames that are pushed.
        size: Width and height of the frames that the path is for. Those pushed may be resized.
        reach: How many frames away the neighbour may be.
    """

    def __init__(self, camera: CameraPath, size: tuple[int, int], reach: int) -> None:
        self._camera, self._size, self._reach = camera, size, reach
        self._frames: deque[np.ndarray] = deque()
        self._first = self._next = 0  # Of `_frames`, and the next one to give.

    def push(self, frames: np.ndarray) -> list[np.ndarray]:
        """Take the next (N, H, W, 3) frames, and return those whose neighbours are all known."""
        self._frames += list(frames)
        return self._until(self._first + len(self._frames) - self._reach - 1)

    def finish(self) -> list[np.ndarray]:
        return self._until(self._first + len(self._frames))

    def _until(self, stop: int) -> list[np.ndarray]:
        if stop <= self._next:
            return []
        numbers = np.arange(self._next, stop)
        given = list(map(self._moved, self._sharpest(numbers).tolist(), numbers.tolist()))
        self._next = stop
        while self._first < stop - self._reach:
            self._frames.popleft()
            self._first += 1
        return given

    def _sharpest(self, numbers: np.ndarray) -> np.ndarray:
        start, end = max(int(numbers[0]) - _PAN_FRAMES, 0), self._first + len(self._frames)
        steps = self._camera.steps(start, end + 1)
        shifts, own = centre_shifts(steps.matrices, self._size), numbers - start
        travel, since = shifts.cumsum(0), np.maximum(own - _PAN_FRAMES, 0)
        until = np.minimum(own + self._reach, end - 1 - start)
        pans = np.hypot(*(travel[until] - travel[since]).T) / np.maximum(until - since, 1)

        offsets = np.arange(-self._reach, self._reach + 1)
        nearby = (own[:, None] + offsets).clip(self._first - start, end - 1 - start)
        costs = frame_blur(shifts, steps.gaps, start)[nearby]
        costs += (NEARNESS + _PAN_WEIGHT * pans[:, None]) * np.abs(offsets)
        gaps_so_far = steps.gaps.cumsum()
        costs[gaps_so_far[nearby] != gaps_so_far[own, None]] = np.inf
        return start + nearby[np.arange(len(own)), costs.argmin(1)]

    def _moved(self, source: int, target: int) -> np.ndarray:
        """What the source does not show stays as it is on the target."""
        image, own = self._frames[source - self._first], self._frames[target - self._first]
        if source == target:
            return own
        motion = self._camera.between(source, target)
        matrix = on_pixel_centres(motion, self._size, own.shape[1::-1])
        return cv2.warpPerspective(
            image, matrix, own.shape[1::-1], own.copy(), cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT
        )
