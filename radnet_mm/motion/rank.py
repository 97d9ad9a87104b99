"""How much a video's camera shakes: RADNet's flow rank, and the stabilisation rank before it."""

import math
from dataclasses import dataclass
from itertools import chain, pairwise

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radnet_mm.motion.registration import REFERENCE_SIZE, Thumbnail, register
from radnet_mm.motion.shake import corner_travel
from radnet_mm.structures import VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.flow import scaled_grey
from radnet_mm.video.parallel import ordered_map

# Flow is measured on sides this many times shorter. Its mean over a frame needs no more.
_REDUCTION = 2
# A repeat has under a tenth of the flow on both sides of it, within three frames.
_REPEAT_SHARE = 0.1
_REPEAT_REACH = 3
_NOISE_PIXELS = 0.3


@dataclass(frozen=True)
class CameraMotion:
    """The motion between the T frames of one video, in reference pixels.

    Attributes:
        flow: (T - 1,) flow magnitude outside the actors, summed and divided by the frame's area.
        transform_sizes: (T - 1,) how far each pair's fitted transform moves the frame's corners,
            or None if it was not measured.
        keep_repeats: Whether the figures count `repeats` too, as the paper's equation does.
    """

    flow: np.ndarray
    transform_sizes: np.ndarray | None = None
    keep_repeats: bool = False

    @property
    def num_frames(self) -> int:
        return len(self.flow) + 1

    @property
    def rank(self) -> float:
        """The flow's change from pair to pair: near 0 for a steady pan, high for jitter."""
        flow = self._counted(self.flow)
        return float(np.abs(np.diff(flow)).sum() / (len(flow) + 1))

    @property
    def mean_flow(self) -> float:
        """High for a fast pan as well as for jitter."""
        flow = self._counted(self.flow)
        return float(flow.sum() / max(len(flow), 1))

    @property
    def stabilisation_rank(self) -> float | None:
        """The motion that a stabiliser would remove, pans included."""
        if self.transform_sizes is None:
            return None
        sizes = self._counted(self.transform_sizes)
        return float(sizes.sum() / (len(sizes) + 1))

    @property
    def repeats(self) -> np.ndarray:
        """(T - 1,) where a moving picture stands still for a moment.

        A change of frame rate repeats frames so, and that makes a steady pan rank as jitter.
        """
        if len(self.flow) < 2:
            return np.zeros(len(self.flow), bool)
        padded = np.pad(self.flow, _REPEAT_REACH, mode='reflect')
        highest = sliding_window_view(padded, _REPEAT_REACH).max(axis=1)
        around = np.minimum(highest[: len(self.flow)], highest[_REPEAT_REACH + 1 :])
        return (self.flow < _REPEAT_SHARE * around) & (around > _NOISE_PIXELS)

    def _counted(self, values: np.ndarray) -> np.ndarray:
        return values if self.keep_repeats else values[~self.repeats]


def measure_camera_motion(
    video: VideoSource,
    actors: VideoTubes | None = None,
    min_score: float = 0.3,
    stabilisation: bool = False,
    workers: int = 1,
    keep_repeats: bool = False,
) -> CameraMotion:
    """Measure a video, holding only a few small frames at a time.

    Args:
        actors: Annotations or results whose boxes are left out; those under `min_score` are not.
        stabilisation: Also fit the camera's motion, for `stabilisation_rank`.
        workers: Threads that share this video's pairs of frames.
        keep_repeats: See `CameraMotion`.

    Example:
        >>> measure_camera_motion(open_video('shaky.avi')).rank
    """
    video = video.reduced((1, 1))
    scale = math.sqrt(math.prod(REFERENCE_SIZE) / (video.width * video.height)) / _REDUCTION
    known = (actors or VideoTubes(0)).resized(video.width, video.height)
    boxes = known.frame_boxes(min_score, from_detections=not known.tubes)
    boxes = boxes / [1, *[video.width, video.height] * 2]
    boxes = boxes[boxes[:, 0].argsort()]
    frame_of_box = boxes[:, 0].copy()

    def measure(numbered: tuple[int, tuple[np.ndarray, np.ndarray]]) -> tuple[float, float]:
        number, (first, second) = numbered
        start, end = frame_of_box.searchsorted([number, number + 1])
        background = _background(first.shape, boxes[start:end, 1:])
        size = _transform_size(first, second, background) if stabilisation else 0.0
        return _mean_flow(first, second, background), size

    greys = (scaled_grey(frame, scale) for frame in video.frames())
    measured = ordered_map(measure, enumerate(pairwise(greys)), workers)
    flow, sizes = np.fromiter(chain.from_iterable(measured), float).reshape(-1, 2).T * _REDUCTION
    if len(flow):  # Where frames were dropped, a steady pan moves further between two.
        steps = np.diff(video.times[:-1])
        flow, sizes = (flow, sizes) / (steps / np.median(steps)).round().clip(min=1)
    return CameraMotion(flow, sizes if stabilisation else None, keep_repeats)


def _background(shape: tuple[int, ...], boxes: np.ndarray) -> np.ndarray:
    """A (H, W) uint8 mask that is 0 inside (N, 4) boxes, given as shares of the frame."""
    mask = np.ones(shape, np.uint8)
    for x1, y1, x2, y2 in (boxes.clip(0, 1) * (shape[::-1] * 2)).round().astype(int):
        mask[y1:y2, x1:x2] = 0
    return mask


def _mean_flow(first: np.ndarray, second: np.ndarray, background: np.ndarray) -> float:
    estimator = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(1)  # The preset's own resolution, on frames that are already halved.
    magnitude = cv2.magnitude(*cv2.split(estimator.calc(first, second, None)))
    return cv2.norm(magnitude, cv2.NORM_L1, background) / magnitude.size


def _transform_size(first: np.ndarray, second: np.ndarray, background: np.ndarray) -> float:
    """How far the camera moves the frame's corners, or 0 if that is not known."""
    matrix = register(Thumbnail(first), Thumbnail(second), background)
    if matrix is None:
        return 0.0
    return float(corner_travel(matrix[:2] - np.eye(2, 3), *first.shape[::-1]).mean())
