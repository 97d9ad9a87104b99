"""One look at a frame: the whole picture, and then close-ups of people who are small in it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.geometry.nms import greedy_nms

Detector = Callable[[Sequence[np.ndarray]], list[np.ndarray]]

# Detectors halve their maps five times.
_STRIDE = 32
_LEAST_SEED_SCORE = 0.1
# A box this near a close-up's edge, in its pixels, may be of someone who is cut off.
_EDGE_PIXELS = 4
_SAME_PERSON_IOU = 0.6


@dataclass(frozen=True)
class LookSettings:
    """How an image detector is shown a frame. Sizes are in the detector's pixels.

    Attributes:
        pixels: The area to which a frame is resized, keeping its aspect.
        max_zoom: A small frame is enlarged by no more than this.
        close_ups: The most for one frame.
        close_up_size: Their width and height.
        small_height: Someone shorter than this in the whole picture gets a close-up.
        close_up_zoom: How much larger people are there.
    """

    pixels: int = 640 * 352
    max_zoom: float = 1.2
    close_ups: int = 2
    close_up_size: Sequence[int] = (512, 320)
    small_height: float = 56
    close_up_zoom: float = 2.5

    def __post_init__(self) -> None:
        if min(self.pixels, self.max_zoom, self.close_up_zoom, *self.close_up_size) <= 0:
            raise InputError(f'The sizes and zooms of model.look are above 0, unlike in {self}')

    def people_in(self, frame: np.ndarray, detector: Detector) -> np.ndarray:
        """The (N, 5) x1, y1, x2, y2 and score of the people in an (H, W, 3) RGB frame."""
        size = np.array(frame.shape[1::-1])
        zoom = min(math.sqrt(self.pixels / size.prod()), self.max_zoom)
        (found,) = _detect(detector, [frame], size * zoom)
        is_small = found[:, 3] - found[:, 1] < self.small_height / zoom
        close_zoom = min(zoom, 1) * self.close_up_zoom
        sides = np.minimum(np.divide(self.close_up_size, close_zoom).round().astype(int), size)
        windows = _covering(found[is_small], sides, size, self.close_ups)
        if not windows:
            return found
        crops = [frame[top:bottom, left:right] for left, top, right, bottom in windows]
        closer = _detect(detector, crops, sides * close_zoom)
        margin = _EDGE_PIXELS / close_zoom
        rows, is_replaced = [], np.full(len(found), False)
        for window, near in zip(windows, closer, strict=True):
            near[:, :4] += np.tile(window[:2], 2)
            rows.append(near[_well_inside(near, window, size, margin)])
            is_replaced |= is_small & _well_inside(found, window, size, 2 * margin)
        return _without_duplicates(np.concatenate([found[~is_replaced], *rows]))


def _detect(detector: Detector, images: list[np.ndarray], size: np.ndarray) -> list[np.ndarray]:
    """Show it images at about this width and height, and return boxes in their own pixels."""
    size = np.maximum((size / _STRIDE).round().astype(int), 1) * _STRIDE
    own = np.array(images[0].shape[1::-1])
    method = cv2.INTER_AREA if size[0] < own[0] else cv2.INTER_CUBIC
    found = detector([cv2.resize(each, size.tolist(), interpolation=method) for each in images])
    for rows in found:
        rows[:, :4] = (rows[:, :4] * np.tile(own / size, 2)).clip(0, np.tile(own, 2))
    return [rows[(rows[:, 2:4] > rows[:, :2]).all(1)] for rows in found]


def _without_duplicates(rows: np.ndarray) -> np.ndarray:
    order = np.argsort(-rows[:, 4], kind='stable')
    boxes = rows[:, None, :4] - [0, 0, 1, 1]  # That NMS counts both edges in a side.
    return rows[order[greedy_nms(boxes, order, 0 * order, _SAME_PERSON_IOU, len(rows))]]


def _covering(
    small: np.ndarray, sides: np.ndarray, size: np.ndarray, most: int
) -> list[np.ndarray]:
    """Up to `most` windows with these (2,) sides, each over the most people that are left."""
    windows: list[np.ndarray] = []
    left = small[small[:, 4] >= _LEAST_SEED_SCORE]
    while len(left) and len(windows) < most:
        centres = (left[:, :2] + left[:, 2:4]) / 2
        # Each person in turn stands near a window's left edge, at half its height.
        reach = 0.8 * sides
        offsets = centres[None] - centres[:, None] + [0, reach[1] / 2]
        holds = ((offsets >= 0) & (offsets <= reach)).all(2)
        group = holds[(holds @ (left[:, 4] * (left[:, 3] - left[:, 1]))).argmax()]
        middle = (centres[group].min(0) + centres[group].max(0)) / 2
        corner = (middle - sides / 2).round().astype(int).clip(0, size - sides)
        windows.append(np.concatenate([corner, corner + sides]))
        left = left[~group]
    return windows


def _well_inside(
    rows: np.ndarray, window: np.ndarray, size: np.ndarray, margin: float
) -> np.ndarray:
    """(N,) whether boxes keep a margin from those edges of a window that are not the frame's."""
    low = np.where(window[:2] > 0, window[:2] + margin, -np.inf)
    high = np.where(window[2:] < size, window[2:] - margin, np.inf)
    return np.asarray(((rows[:, :2] >= low) & (rows[:, 2:4] <= high)).all(1))
