"""Corrects a tube's boxes from a closer look at its actor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.geometry.steady_fit import fit_steadily
from radnet_mm.inference.stages.stage import Network, StageLogic
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource
from radnet_mm.video.steady import sharper_frames, steady_poses

# In box widths and heights. A detector errs twice as much sideways, so the window is wider.
WINDOW = np.array([1.7, 1.4])
_MIN_SIDE_PIXELS = 4
_OUTSIDE_COLOUR = (124, 116, 104)
_CROPS_AT_ONCE = 16
_SECOND_LOOK_IOU = 0.8


class Refining(StageLogic):
    """A `BoxRefiner` at test time.

    Attributes:
        edges: From (N, H, W, 3) RGB crops to the actor's (N, 4) box, in fractions of the crop.
    """

    crop_size: tuple[int, ...]
    interval: int
    finder_weight: float
    edges: Network

    def forward(self, frames: VideoSource, actor: Actor) -> Actor:
        found, tube = actor.tube.boxes, self.refine(frames, actor.tube)
        if self.finder_weight:
            agreement = mean_iou(found, 0, tube.boxes, 0, len(found), 0.0)
            shift = np.float32(self.finder_weight * agreement**2) * (found - tube.boxes)
            tube = replace(tube, boxes=tube.boxes + shift)
        return Actor(tube, actor.scores)

    def refine(self, video: VideoSource, tube: Tube) -> Tube:
        """Return the tube with better boxes, inside the frame."""
        frames, size = np.arange(len(tube.boxes)), (video.width, video.height)
        looks = np.linspace(0, frames[-1], math.ceil(frames[-1] / self.interval) + 1)
        looks = looks.round().astype(int)
        if not video.camera:
            corrections = self._look(video, tube, looks) - tube.boxes[looks]
            return _inside(tube, tube.boxes + interpolate_boxes(looks, corrections, frames), size)

        poses, spread = (
            steady_poses(video.camera, tube.start, tube.end, pans=True),
            0.6 * self.interval,
        )
        first = sharper_frames(video, tube.start + looks, tube.start, tube.end) - tube.start
        seen = self._look(video, tube, first)
        better = _inside(tube, fit_steadily(first, seen, poses, size, spread), size)
        fit = mean_iou(tube.boxes, 0, better.boxes, 0, len(frames), 0.0)
        if fit >= _SECOND_LOOK_IOU:
            return better
        # The actor was far from the middle of its crops, where the head is at its best.
        between = np.unique((looks[:-1] + looks[1:]) // 2) if len(looks) > 1 else looks
        second = sharper_frames(video, tube.start + between, tube.start, tube.end) - tube.start
        seen = self._look(video, better, second)
        return _inside(tube, fit_steadily(second, seen, poses, size, spread), size)

    def _look(self, video: VideoSource, tube: Tube, frames: np.ndarray) -> np.ndarray:
        """The actor's (N, 4) boxes on (N,) of the tube's frames, counted from its start."""
        windows = windows_around(tube.boxes[frames])
        crops = self._crops(video, tube.start + frames, windows)
        shares = np.concatenate([self.edges(some) for some in crops])
        return corners_of(windows) + shares * sides_of(windows)

    def _crops(
        self, video: VideoSource, frames: np.ndarray, windows: np.ndarray
    ) -> Iterator[np.ndarray]:
        for first in range(0, len(frames), _CROPS_AT_ONCE):
            some = slice(first, first + _CROPS_AT_ONCE)
            pairs = zip(video.read(frames[some]), windows[some], strict=True)
            yield np.stack([stretch(image, window, self.crop_size) for image, window in pairs])


def _inside(tube: Tube, boxes: np.ndarray, size: tuple[int, int]) -> Tube:
    boxes = np.sort(boxes.reshape(-1, 2, 2), axis=1).clip(0, size)
    return replace(tube, boxes=boxes.reshape(-1, 4).astype(np.float32))


def corners_of(boxes: np.ndarray) -> np.ndarray:
    """x1, y1, x1, y1 of (N, 4) boxes."""
    return np.tile(boxes[:, :2], 2)


def sides_of(boxes: np.ndarray) -> np.ndarray:
    """Width, height, width, height of (N, 4) boxes."""
    return np.tile(boxes[:, 2:] - boxes[:, :2], 2)


def windows_around(boxes: np.ndarray) -> np.ndarray:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = np.maximum(boxes[:, 2:] - boxes[:, :2], _MIN_SIDE_PIXELS) * WINDOW / 2
    return np.hstack([centres - halves, centres + halves])


def stretch(image: np.ndarray, window: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Resample a window, which may reach beyond the image, and is mirrored if x2 < x1."""
    corner, steps = window[:2], (window[2:] - window[:2]) / size
    while np.abs(steps).min() >= 2 and min(image.shape[:2]) > 2:  # A warp alone would alias.
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        corner, steps = corner / 2, steps / 2
    matrix = np.column_stack([np.diag(steps), corner + steps / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size, flags=flags, borderValue=_OUTSIDE_COLOUR)
