"""Added camera motion, synthetic or recorded: shift, roll, zoom and the blur that they cause."""

import copy
import hashlib
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.motion.recorded import RecordedShake
from radnet_mm.structures import VideoTubes
from radnet_mm.video.source import DerivedVideo, VideoSource

STRENGTHS = {'none': 0.0, 'mild': 0.25, 'medium': 0.5, 'strong': 1.0}
MAX_STRENGTH = 4.0
#: A strength of synthetic shake, by name or number, or a real path to replay.
Strength = str | float | RecordedShake

# Root mean square at strength 1 of the shift in x and y (shares of the frame's shorter side), the
# roll (radians) and the logarithm of the zoom.
_SPREAD = np.array([0.08, 0.08, np.radians(4), 0.05])
# In cycles a frame: from a sway of 0.6 Hz to a tremor of 9 Hz, at 30 frames a second.
_BANDS = np.geomspace(0.02, 0.3, 9)
_EXPOSURE = 0.5  # The share of a frame's time that the shutter is open.
_BLUR_STEP = 1.5  # Pixels between the copies that make up a blur.
_MAX_BLUR_PASSES = 5


def strength_value(strength: str | float) -> float:
    """The number for a strength given by name or number; 'strong' is 1."""
    try:
        value = STRENGTHS[str(strength)] if strength in STRENGTHS else float(strength)
    except ValueError:
        value = np.nan
    if not 0 <= value <= MAX_STRENGTH:
        raise InputError(
            f'A shake strength is one of {", ".join(STRENGTHS)}, or a number from 0 to '
            f'{MAX_STRENGTH:g}, not {strength!r}'
        )
    return value


def seed_of(name: str, seed: int) -> int:
    """A seed for one video that depends on no other video, nor on their order."""
    return int.from_bytes(hashlib.sha256(f'{seed}/{name}'.encode()).digest()[:4], 'little')


class Shake:
    """One seeded camera path over frames of one size.

    A synthetic path is a sum of sines, so any frame is found at once, and strengths differ only in
    scale. Of a recorded one, the seed picks where to begin.

    Example:
        >>> shake = Shake('strong', seed=7, width=320, height=240)
        >>> shaken, boxes = shake.frame(image, 10), shake.boxes(boxes, np.array([10]))
    """

    def __init__(self, strength: Strength, seed: int, width: int, height: int) -> None:
        self.width, self.height = width, height
        # NumPy promises the stream of this generator for all versions.
        draws = np.random.RandomState(seed).rand(2, len(_SPREAD), len(_BANDS) - 1)
        self._recorded, self._start = None, draws[0, 0, 0]
        if isinstance(strength, RecordedShake):
            self._recorded = strength
            return
        self._frequencies = _BANDS[:-1] + draws[0] * np.diff(_BANDS)
        self._phases = 2 * np.pi * draws[1]
        weights = self._frequencies**-0.5
        weights /= np.sqrt((weights**2).sum(axis=1, keepdims=True) / 2)
        self._amplitudes = strength_value(strength) * _SPREAD[:, None] * weights

    def resized(self, width: int, height: int) -> 'Shake':
        """The same path over frames of another size and the same shape."""
        other = copy.copy(self)
        other.width, other.height = width, height
        return other

    def matrices(self, times: np.ndarray) -> np.ndarray:
        """(T, 3, 3) maps from steady to shaken box coordinates, at (T,) times in frames."""
        if self._recorded:
            x, y, roll, zoom = self._recorded.at(times, self._start)
            side = max(self.width, self.height)
        else:
            angles = 2 * np.pi * np.multiply.outer(times, self._frequencies) + self._phases
            x, y, roll, zoom = (self._amplitudes * np.sin(angles)).sum(axis=-1).T
            side = min(self.width, self.height)
        turn = np.exp(zoom + 1j * roll)
        centre = complex(self.width, self.height) / 2
        shift = centre * (1 - turn) + side * (x + 1j * y)
        matrices = np.zeros((len(times), 3, 3))
        matrices[:, 0] = np.stack([turn.real, -turn.imag, shift.real], axis=1)
        matrices[:, 1] = np.stack([turn.imag, turn.real, shift.imag], axis=1)
        matrices[:, 2, 2] = 1
        return matrices

    def frame(self, image: np.ndarray, number: int) -> np.ndarray:
        """Shake (H, W, C) frame `number`. What comes in from outside is the frame's reflection."""
        opening, middle, closing = self.matrices(number + _EXPOSURE * np.array([-0.5, 0, 0.5]))
        smear = (closing - opening) @ np.linalg.inv(middle)
        length = corner_travel(smear[:2], self.width, self.height).max()
        passes = min(int(np.ceil(np.log2(max(length / _BLUR_STEP, 1)))), _MAX_BLUR_PASSES)

        # Each pass doubles the copies, so n of them take log n warps.
        copies = 2**passes
        image = _warp(image, (np.eye(3) - smear * (copies - 1) / (2 * copies)) @ middle)
        for step in range(passes):
            moved = _warp(image, np.eye(3) + smear * 2**step / copies)
            image = cv2.addWeighted(image, 0.5, moved, 0.5, 0)
        return image

    def boxes(self, boxes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Move (..., T, 4) boxes on (T,) frames, and clip them; one out of view has no area.

        A box follows the ellipse inside it. Following its corners would inflate it under roll.
        """
        matrices = self.matrices(numbers)
        linear, shift = matrices[:, :2, :2], matrices[:, :2, 2]
        low, high = boxes[..., None, :2].astype(float), boxes[..., None, 2:].astype(float)
        centres = (linear * (low + high) / 2).sum(axis=-1) + shift
        halves = np.linalg.norm(linear * (high - low) / 2, axis=-1)
        moved = np.concatenate([centres - halves, centres + halves], axis=-1)
        return moved.clip(0, [self.width, self.height] * 2).astype(np.float32)

    def tubes(self, truth: VideoTubes) -> VideoTubes:
        """Move a video's tubes. One that leaves the view is split there."""
        tubes = []
        for tube in truth.resized(self.width, self.height).everyone:
            boxes = self.boxes(tube.boxes, np.arange(tube.start, tube.end))
            tubes += replace(tube, boxes=boxes).parts(in_view(boxes))
        moved = truth.with_everyone(tubes)
        return replace(moved, width=self.width, height=self.height, detections=None)


def corner_travel(displacement: np.ndarray, width: int, height: int) -> np.ndarray:
    """How far a (2, 3) affine displacement moves each of a frame's (4,) corners, in pixels."""
    return np.hypot(*displacement @ [[0, width] * 2, [0, 0, height, height], [1] * 4])


def in_view(boxes: np.ndarray) -> np.ndarray:
    """Which of (..., 4) clipped boxes have any area."""
    return (boxes[..., 2] > boxes[..., 0]) & (boxes[..., 3] > boxes[..., 1])


def _warp(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    affine = matrix[:2].copy()
    affine[:, 2] += (affine[:, :2].sum(axis=1) - 1) / 2  # OpenCV counts from a pixel's centre.
    return cv2.warpAffine(image, affine, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


class ShakenVideo(DerivedVideo):
    """A source as a shaking camera would have filmed it."""

    def __init__(self, steady: VideoSource, strength: Strength, seed: int) -> None:
        super().__init__(steady)
        self.shake, self.camera = Shake(strength, seed, steady.width, steady.height), None

    def frames(self) -> Iterator[np.ndarray]:
        return (self.shake.frame(image, n) for n, image in enumerate(self.source.frames()))

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return list(map(self.shake.frame, self.source.read(indices), indices))
