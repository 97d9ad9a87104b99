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
_SURE, _LIKELY, _FAINT = 0.5, 0.1, 0.01
# A close-up's width and height at most, in those of the whole picture as the detector saw it.
_MOST_CLOSE_UP = (4 / 3, 10 / 9)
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
        searches: Whether close-ups follow the people of the look before; and whether, if nobody
            is in plain view, a small frame is seen again at `pixels` and faint boxes get close-ups.
    """

    pixels: int = 640 * 352
    max_zoom: float = 1.2
    close_ups: int = 2
    close_up_size: Sequence[int] = (512, 320)
    small_height: float = 56
    close_up_zoom: float = 2.5
    searches: bool = False

    def __post_init__(self) -> None:
        if min(self.pixels, self.max_zoom, self.close_up_zoom, *self.close_up_size) <= 0:
            raise InputError(f'The sizes and zooms of model.look are above 0, unlike in {self}')

    def people_in(
        self, frame: np.ndarray, detector: Detector, before: np.ndarray | None = None
    ) -> np.ndarray:
        """The (N, 5) x1, y1, x2, y2 and score of the people in an (H, W, 3) RGB frame.

        Args:
            before: Those of the look before.
        """
        size = np.array(frame.shape[1::-1])
        full_zoom = math.sqrt(self.pixels / size.prod())
        zoom = min(full_zoom, self.max_zoom)

        def small(rows: np.ndarray) -> np.ndarray:
            return rows[:, 3] - rows[:, 1] < self.small_height / zoom

        def is_searching(rows: np.ndarray) -> bool:
            return self.searches and not (rows[~small(rows), 4] >= _SURE).any()

        (found,) = _detect(detector, [frame], size * zoom)
        if is_searching(found) and full_zoom > 1.2 * zoom:
            (again,) = _detect(detector, [frame], size * min(full_zoom, 1.5 * zoom))
            found = _without_duplicates(np.concatenate([found, again]))
        is_small = small(found)
        seeds = found[is_small & (found[:, 4] >= (_FAINT if is_searching(found) else _LIKELY))]
        if self.searches and before is not None:
            seeds = np.concatenate([seeds, before[small(before) & (before[:, 4] >= _SURE)]])
        close_zoom = min(zoom, 1) * self.close_up_zoom
        shown = np.array(self.close_up_size)
        if self.searches:
            shown = np.minimum(shown, _in_strides(_in_strides(size * zoom) * _MOST_CLOSE_UP))
        sides = np.minimum((shown / close_zoom).round().astype(int), size)
        windows = _covering(seeds, sides, size, self.close_ups)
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
    size, own = _in_strides(size), np.array(images[0].shape[1::-1])
    method = cv2.INTER_AREA if size[0] < own[0] else cv2.INTER_CUBIC
    found = detector([cv2.resize(each, size.tolist(), interpolation=method) for each in images])
    for rows in found:
        rows[:, :4] = (rows[:, :4] * np.tile(own / size, 2)).clip(0, np.tile(own, 2))
    return [rows[(rows[:, 2:4] > rows[:, :2]).all(1)] for rows in found]


def _in_strides(size: np.ndarray) -> np.ndarray:
    return np.maximum((size / _STRIDE).round().astype(int), 1) * _STRIDE


def _without_duplicates(rows: np.ndarray) -> np.ndarray:
    order = np.argsort(-rows[:, 4], kind='stable')
    boxes = rows[:, None, :4] - [0, 0, 1, 1]  # That NMS counts both edges in a side.
    return rows[order[greedy_nms(boxes, order, 0 * order, _SAME_PERSON_IOU, len(rows))]]


def _covering(left: np.ndarray, sides: np.ndarray, size: np.ndarray, most: int) -> list[np.ndarray]:
    """Up to `most` windows with these (2,) sides, each over the most people that are left."""
    windows: list[np.ndarray] = []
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
