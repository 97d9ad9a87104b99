"""A window on a shaking video that holds still, and shows its sharper frames."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from radnet_mm.geometry.steady_fit import local_line_weights
from radnet_mm.structures import CameraPath
from radnet_mm.video.part import VideoPart
from radnet_mm.video.source import VideoSource

#: A frame may have this much more blur, in reference pixels, for each frame that it is nearer.
NEARNESS = 1.0
_REFERENCE_AREA = 320 * 240
_PAN_FRAMES = 15
_MAX_AREA_CHANGE = 9


def steady_poses(camera: CameraPath, start: int, end: int, pans: bool) -> np.ndarray:
    """(T, 3, 3) maps from a steady camera's pixels to those of the frames from `start` to `end`.

    Args:
        pans: Whether the steady camera follows slow motion, or stands still.
    """
    poses = np.array(camera.steps(start, end).matrices)
    poses[0] = np.eye(3)
    for frame in range(1, len(poses)):
        poses[frame] = poses[frame] @ poses[frame - 1]
    frames = np.arange(len(poses))
    weights = local_line_weights(frames, frames, _PAN_FRAMES) if pans else 1 / len(poses)
    steady = np.tensordot(np.broadcast_to(weights, (len(poses),) * 2), poses, 1)
    areas = np.linalg.det(steady) / np.linalg.det(poses)
    if not (areas.min() > 1 / _MAX_AREA_CHANGE and areas.max() < _MAX_AREA_CHANGE):
        return np.tile(np.eye(3), (len(poses), 1, 1))  # No steady view holds a spin or a rush.
    return poses @ np.linalg.inv(steady)


def centre_shifts(matrices: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """How far (T, 3, 3) steps move the middle of such frames, in (T, 2) pixels at 320 x 240."""
    centre = np.array([size[0] / 2, size[1] / 2, 1])
    moved = matrices @ centre
    return (moved[:, :2] / moved[:, 2:] - centre[:2]) * (
        _REFERENCE_AREA / (size[0] * size[1])
    ) ** 0.5


def frame_blur(shifts: np.ndarray, gaps: np.ndarray, start: int) -> np.ndarray:
    """The camera's (T,) speed on the frames from `start`, from the T + 1 steps around them."""
    is_known = 1 * (~gaps & (np.arange(start, start + len(gaps)) > 0))
    return np.hypot(*(shifts[:-1] + shifts[1:]).T) / np.maximum(is_known[:-1] + is_known[1:], 1)


def sharper_frames(video: VideoSource, numbers: np.ndarray, start: int, end: int) -> np.ndarray:
    """For (N,) rising frames, those nearby on which the camera moved least, within a range."""
    if not video.camera or not len(numbers):
        return numbers
    steps = video.camera.steps(start, end + 1)
    blur = frame_blur(centre_shifts(steps.matrices, (video.width, video.height)), steps.gaps, start)
    distances = np.abs(np.arange(start, end) - numbers[:, None])
    is_own = distances.argmin(0) == np.arange(len(numbers))[:, None]
    return start + np.where(is_own, blur + NEARNESS * distances, np.inf).argmin(1)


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


def on_pixel_centres(motion: np.ndarray, size: Sequence[int], resized: Sequence[int]) -> np.ndarray:
    """A (3, 3) map between frames of `size`, as OpenCV takes it to warp `resized` ones."""
    x, y = np.divide(size, resized)
    to_frame = np.array([[x, 0, x / 2], [0, y, y / 2], [0, 0, 1]])
    return np.linalg.inv(to_frame) @ motion @ to_frame
