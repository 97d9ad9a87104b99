"""A window on a shaking video that holds still, and shows its sharper frames."""

from collections.abc import Iterator

import cv2
import numpy as np

from radnet_mm.structures import CameraPath
from radnet_mm.video.part import VideoPart
from radnet_mm.video.source import VideoSource

# A frame is worth this much more blur, in pixels at 320 x 240, for each frame that it is nearer.
_NEARNESS = 1.0
_REFERENCE_AREA = 320 * 240


def steady_poses(camera: CameraPath, start: int, end: int, pan_frames: float = 0) -> np.ndarray:
    """(T, 3, 3) maps from a steady camera's pixels to those of the frames from `start` to `end`.

    Args:
        pan_frames: The steady camera follows motion that lasts longer than about this. With 0 it
            stands still.
    """
    poses = np.array(camera.steps(start, end).matrices)
    poses[0] = np.eye(3)
    for frame in range(1, len(poses)):
        poses[frame] = poses[frame] @ poses[frame - 1]
    if not pan_frames or len(poses) < 3:
        return poses @ np.linalg.inv(poses.mean(0))
    # A line is fitted around each frame, so that a pan goes on to both ends.
    offsets = np.arange(len(poses)) - np.arange(len(poses))[:, None]
    near = np.exp(-0.5 * (offsets / pan_frames) ** 2)
    first, second = ((near * offsets**power).sum(1, keepdims=True) for power in (1, 2))
    weights = near * (second - offsets * first)
    return poses @ np.linalg.inv(np.tensordot(weights / weights.sum(1, keepdims=True), poses, 1))


def sharper_frames(video: VideoSource, numbers: np.ndarray, start: int, end: int) -> np.ndarray:
    """For (N,) rising frames, those nearby on which the camera moved least, within a range."""
    if not video.camera or not len(numbers):
        return numbers
    centre = np.array([video.width / 2, video.height / 2, 1])
    steps, gaps, _ = video.camera.steps(start, end + 1)
    moved = steps @ centre
    shifts = moved[:, :2] / moved[:, 2:] - centre[:2]
    # The shutter is open between the step to a frame and the step from it. One may be unknown.
    is_known = ~gaps & (np.arange(start, end + 1) > 0)
    blur = np.hypot(*(shifts[:-1] + shifts[1:]).T) / np.maximum(1 * is_known[:-1] + is_known[1:], 1)
    blur *= np.sqrt(_REFERENCE_AREA / (video.width * video.height))
    distances = np.abs(np.arange(start, end) - numbers[:, None])
    is_own = distances.argmin(0) == np.arange(len(numbers))[:, None]
    return start + np.where(is_own, blur + _NEARNESS * distances, np.inf).argmin(1)


class SteadyPart(VideoPart):
    """A `VideoPart` whose window is in the pixels of a steady camera. It may leave the frame.

    Frames that are read apart from each other are replaced by sharper neighbours.

    Args:
        poses: (T, 3, 3) as `steady_poses` gives them.
    """

    def __init__(
        self, video: VideoSource, start: int, poses: np.ndarray, window: tuple[int, ...]
    ) -> None:
        super().__init__(video, start, start + len(poses), window)
        # OpenCV counts from a pixel's centre.
        to_window = np.array([[1, 0, window[0] + 0.5], [0, 1, window[1] + 0.5], [0, 0, 1]])
        self._matrices = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ poses @ to_window

    def frames(self) -> Iterator[np.ndarray]:
        return (self._steadied(np.array([number]))[0] for number in self._frames)

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        start, end = self._frames.start, self._frames.stop
        return self._steadied(sharper_frames(self.source, np.add(indices, start), start, end))

    def _steadied(self, numbers: np.ndarray) -> list[np.ndarray]:
        size, flags = (self.width, self.height), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pairs = zip(self.source.read(numbers), self._matrices[numbers - self._frames.start])
        return [
            cv2.warpPerspective(image, matrix, size, None, flags, cv2.BORDER_REFLECT)
            for image, matrix in pairs
        ]
