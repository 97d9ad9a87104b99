"""The camera's motion between two frames: a shift, a roll and a zoom of the background."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from radnet_mm.motion.consensus import MAX_TURN, Matches, agreed_motion, spread
from radnet_mm.motion.patches import REACH, SIDE, align_patches, search_patches

#: Settings and ranks are in pixels of the frame scaled to this area, so any size compares.
REFERENCE_SIZE = (320, 240)
_AREA = math.prod(REFERENCE_SIZE) / 4  # Of the finest level, in pixels.
_MIN_SIDE = 32
_BLACK = 24  # A bar's grey level is no higher.
_MIN_DETAIL = 0.6  # Grey levels on the coarsest level. Noise alone stays below it.
_MIN_CORRELATION = 0.6
_ROUGH_PATCHES, _FINE_PATCHES = 63, 180
_ROUGH_TOLERANCE, _FINE_TOLERANCE = 0.7, 0.45  # Pixels of each one's level.
_MIN_AGREEING = 6
# As fractions of the picture: what the agreeing patches must cover in area, and of its width.
_MIN_AREA, _MIN_WIDTH = 0.1, 0.45

Margins = tuple[int, int]


class _Levels(NamedTuple):
    fine: np.ndarray
    half: np.ndarray
    detail: np.ndarray  # A quarter of the size, without its shading, at unit contrast, and padded.
    contrast: float


def small_grey(frame: np.ndarray) -> np.ndarray:
    """A (H, W, 3) RGB or (H, W) grey uint8 frame, in grey at the size that is registered."""
    height, width = frame.shape[:2]
    scale = math.sqrt(_AREA / (width * height))
    size = max(round(width * scale), _MIN_SIDE), max(round(height * scale), _MIN_SIDE)
    # Averaging is quick only over whole blocks, and 4 x 4 samples of a large frame are enough.
    block = 4 if scale < 0.4 else 2 if scale < 0.9 else 1
    if (width, height) != (size[0] * block, size[1] * block):
        frame = cv2.resize(frame, (size[0] * block, size[1] * block))
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) if frame.ndim == 3 else frame
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA)


class Thumbnail:
    """A frame, reduced to what registration needs. Motion will be in pixels of `size`, if given."""

    def __init__(self, frame: np.ndarray, size: tuple[int, int] | None = None) -> None:
        width, height = size or frame.shape[1::-1]
        self.grey = small_grey(frame)
        self.zoom = width / self.grey.shape[1], height / self.grey.shape[0]
        self.bars = _black_bars(self.grey)
        self._levels = _pyramid(self.grey, self.bars)

    @property
    def is_blank(self) -> bool:
        return self._levels.contrast < _MIN_DETAIL

    def levels(self, bars: Margins) -> _Levels:
        return self._levels if bars == self.bars else _pyramid(self.grey, bars)


def register(
    first: Thumbnail, second: Thumbnail, background: np.ndarray | None = None
) -> np.ndarray | None:
    """The (3, 3) map from the first frame's pixels to the second's, or None if it is not known.

    Args:
        background: A mask of any size over the first frame, which is 0 where actors are.
    """
    bars = _shared_bars(first, second)
    before, after = first.levels(bars), second.levels(bars)
    if background is not None:
        background = cv2.resize(background, first.grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
        background = _without(background, bars)

    centres = _grid(before.fine.shape, _ROUGH_PATCHES, 4, background)
    shifts = 2 * search_patches(before.detail, after.detail, centres // 4)
    rough = _fit(before.half, after.half, centres // 2, shifts, _ROUGH_TOLERANCE)
    if rough is None:
        return None
    rough[:2, 2] *= 2

    # Once the roll and zoom are taken out, a patch only shifts.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = after.fine.shape[::-1]
    steady = cv2.warpAffine(after.fine, rough[:2], size, None, flags, cv2.BORDER_REPLICATE)
    centres = _grid(before.fine.shape, _FINE_PATCHES, 1, background)
    landed = centres @ rough[:2, :2].T + rough[:2, 2]
    centres = centres[((landed >= SIDE / 2 - 1) & (landed < np.subtract(size, SIDE / 2))).all(1)]
    rest = _fit(before.fine, steady, centres, np.zeros(centres.shape), _FINE_TOLERANCE)
    if rest is None:
        return None
    (x, y), (left, top) = first.zoom, bars
    to_frame = np.array([[x, 0, x * (left + 0.5)], [0, y, y * (top + 0.5)], [0, 0, 1]])
    from_frame = np.array([[1 / x, 0, -left - 0.5], [0, 1 / y, -top - 0.5], [0, 0, 1]])
    return to_frame @ rough @ rest @ from_frame


def likeness(first: Thumbnail, second: Thumbnail) -> float:
    """From 0 to 1: the best correlation of two frames' coarse detail under any shift."""
    bars = _shared_bars(first, second)
    # Clipped, so that the sharp edges of a logo weigh no more than the scene.
    before, after = (
        each.levels(bars).detail[SIDE:-SIDE, SIDE:-SIDE].clip(-0.5, 0.5) for each in (first, second)
    )
    inner = before[REACH:-REACH, REACH:-REACH]
    return float(cv2.matchTemplate(after, inner, cv2.TM_CCOEFF_NORMED).max(initial=0))


def _fit(
    first: np.ndarray, second: np.ndarray, centres: np.ndarray, shifts: np.ndarray, tolerance: float
) -> np.ndarray | None:
    """The (3, 3) motion of the patches at (N, 2) centres, from a first guess of their shifts."""
    quality = align_patches(first, second, centres, shifts)
    matched = np.flatnonzero(quality[:, 0] > _MIN_CORRELATION)
    if len(matched) < _MIN_AGREEING:
        return None
    points = (centres + 0.5).view(complex)[matched, 0]
    moved = points + shifts.view(complex)[matched, 0]
    matches = Matches(points, moved, quality[matched, 1:], _votes(points, first.shape))
    turn, shift, weights = agreed_motion(matches, tolerance)
    width, _, area = spread(points, weights)
    if not (
        weights.sum() >= _MIN_AGREEING
        and area >= _MIN_AREA * first.size
        and width >= _MIN_WIDTH * first.shape[1]
        and abs(turn - 1) < MAX_TURN
    ):
        return None
    rows = [turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]
    return np.array(rows)


def _votes(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The background shows at the sides. An actor stands in the middle, and a bonnet lies below."""
    across, down = 2 * points.real / shape[1] - 1, points.imag / shape[0]
    return np.copysign(0.025 + (across**2) ** 2, across) * (1 - 0.85 * down**2)


def _grid(shape: tuple[int, ...], count: int, unit: int, mask: np.ndarray | None) -> np.ndarray:
    centres = _whole_grid(shape, count, unit)
    return centres if mask is None else centres[mask[centres[:, 1], centres[:, 0]] > 0]


@lru_cache(16)
def _whole_grid(shape: tuple[int, ...], count: int, unit: int) -> np.ndarray:
    """About `count` evenly spaced (N, 2) x, y, in multiples of `unit`, whose patches fit."""
    spacing = math.sqrt(shape[0] * shape[1] / count)
    margin = SIDE // 2 * min(unit, 2)
    ys, xs = (
        np.linspace(margin, side - margin - unit - 2, max(round(side / spacing), 2)) // unit * unit
        for side in shape
    )
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2).astype(np.int64)


def _pyramid(grey: np.ndarray, bars: Margins) -> _Levels:
    fine = cv2.GaussianBlur(_without(grey, bars).astype(np.float32), (3, 3), 0)
    half = cv2.pyrDown(fine)
    quarter = cv2.pyrDown(half)
    detail = quarter - cv2.blur(quarter, (5, 5))
    contrast = cv2.norm(detail) / math.sqrt(detail.size)
    margins = [REACH + SIDE] * 4
    padded = cv2.copyMakeBorder(detail / np.float32(contrast + 1e-6), *margins, cv2.BORDER_CONSTANT)
    return _Levels(fine, half, padded, contrast)


def _black_bars(grey: np.ndarray) -> Margins:
    """The width of the black bars on both sides, and the height of those above and below."""
    height, width = grey.shape
    x, y, across, down = cv2.boundingRect(cv2.compare(grey, _BLACK, cv2.CMP_GT))
    # A picture fills the frame one way. Anything smaller is a figure on a dark ground.
    if across < 0.75 * width and down < 0.75 * height:
        return 0, 0
    bars = min(x, width - x - across), min(y, height - y - down)
    # One pixel more, since a bar's edge falls within one.
    left, top = (
        min(bar + (bar > 0), (side - _MIN_SIDE) // 2) for bar, side in zip(bars, (width, height))
    )
    return left, top


def _shared_bars(first: Thumbnail, second: Thumbnail) -> Margins:
    return min(first.bars[0], second.bars[0]), min(first.bars[1], second.bars[1])


def _without(image: np.ndarray, bars: Margins) -> np.ndarray:
    left, top = bars
    return image[top : image.shape[0] - top, left : image.shape[1] - left]
