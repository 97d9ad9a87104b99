"""A video stored as a folder of numbered images."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from radnet_mm.errors import InputError
from radnet_mm.video.source import VideoSource

IMAGE_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp', '.ppm', '.pgm')


def is_image(name: str) -> bool:
    """Whether a file name is that of a frame. Hidden files, such as macOS leaves, are not."""
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith('.')


def _in_natural_order(names: list[str]) -> list[str]:
    stems = [name.rpartition('.')[0] for name in names]
    if all(stem.isdecimal() for stem in stems):  # Far quicker, for a data set's million frames.
        return [name for _, name in sorted(zip(map(int, stems), names, strict=True))]
    return natsorted(names, alg=ns.IGNORECASE)


class FrameFolder(VideoSource):
    """The images of a folder in natural order: `frame2.jpg` comes before `frame10.jpg`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.fps = None
        try:
            names = [name for name in os.listdir(path) if is_image(name)]  # noqa: PTH208  Quicker.
        except OSError as error:
            raise InputError(f'{path}: cannot be listed ({error.strerror})') from error
        if not names:
            raise InputError(f'{path}: holds no frames ({", ".join(IMAGE_SUFFIXES)})')
        # One array, which data-loading workers share without copying it.
        self._names = np.array(_in_natural_order(names))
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
