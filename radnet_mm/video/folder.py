"""A video stored as a folder of numbered images."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from radnet_mm.errors import InputError
from radnet_mm.video.source import VideoSource

IMAGE_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp', '.ppm', '.pgm')
# MMAction2's rawframes keep optical flow beside the pictures.
_FLOW_PREFIXES = ('flow_', 'x_', 'y_')
_NUMBER = re.compile(r'\d+')
_LAST_NUMBER = re.compile(r'(.*?)(\d{1,18})(\D*)')

logger = logging.getLogger(__name__)


def is_image(name: str) -> bool:
    """Whether a file name is that of a frame. Hidden files, such as macOS leaves, are not."""
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith('.')


def _main_series(names: list[str], folder: Path) -> list[str]:
    """The frames among some images: those that most share a name with, but for its numbers."""
    names = [name for name in names if not name.startswith(_FLOW_PREFIXES)] or names
    series = defaultdict(list)
    for name in sorted(names):
        series[_NUMBER.sub('0', name.rpartition('.')[0]).lower()].append(name)
    main = max(series.values(), key=len)
    if len(main) == 1 or 2 * len(main) < len(names):
        return names
    if others := set(names).difference(main):
        logger.warning('%s: read images like %s, and not %s.', folder, main[0], min(others))
    return main


def _numbered(names: list[str], folder: Path) -> tuple[list[str], np.ndarray | None]:
    """The frames' names in order, and the number in each if that alone tells them apart."""
    digits = [name.rpartition('.')[0] for name in names]
    if not all(stem.isdecimal() and len(stem) < 19 for stem in digits):  # Else far quicker.
        names = _main_series(names, folder)
        matches = [_LAST_NUMBER.fullmatch(name.rpartition('.')[0].lower()) for name in names]
        if len({match and match[1] for match in matches}) > 1 or not matches[0]:
            return natsorted(names, alg=ns.IGNORECASE), None
        digits = [match[2] for match in matches if match]
    numbers, ordered = zip(*sorted(zip(map(int, digits), names, strict=True)), strict=True)
    return list(ordered), np.array(numbers)


class FrameFolder(VideoSource):
    """The images of a folder in natural order: `frame2.jpg` comes before `frame10.jpg`.

    The first image is frame 0. Where some numbers are missing, the image before stays showing,
    so that later frames keep their places.

    Attributes:
        numbers: (T,) rising; the number that each frame's name has, or would have. None if the
            images are not numbered.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        try:
            names = [name for name in os.listdir(path) if is_image(name)]  # noqa: PTH208  Quicker.
        except OSError as error:
            raise InputError(f'{path}: cannot be listed ({error.strerror})') from error
        if not names:
            raise InputError(f'{path}: holds no frames ({", ".join(IMAGE_SUFFIXES)})')
        names, self.numbers = _numbered(names, self.path)
        # One array, which data-loading workers share without copying it.
        self._names = np.array(names)
        if self.numbers is not None and (step := np.gcd.reduce(np.diff(self.numbers))):
            first, last = self.numbers[[0, -1]]
            if len(names) <= (last - first) // step < 2 * len(names):  # Sparser is no count.
                every = np.arange(first, last + 1, step)
                self._names = self._names[self.numbers.searchsorted(every, 'right') - 1]
                self.numbers = every
        self.height, self.width = self._load(0).shape[:2]

    @property
    def num_frames(self) -> int:
        return len(self._names)

    def frames(self) -> Iterator[np.ndarray]:
        return map(self._frame, range(self.num_frames))

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return [self._frame(index) for index in indices]

    def _frame(self, index: int) -> np.ndarray:
        image = self._load(index)
        if image.shape[:2] != (self.height, self.width):
            raise InputError(
                f'{self.path / self._names[index]}: is {image.shape[1]} x {image.shape[0]}, '
                f'but the first frame is {self.width} x {self.height}'
            )
        return image

    def _load(self, index: int) -> np.ndarray:
        path = self.path / self._names[index]
        try:
            image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
        except (OSError, cv2.error):
            image = None
        if image is None:
            raise InputError(f'{path}: cannot be read as an image')
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image)
