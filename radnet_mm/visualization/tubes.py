"""Tubes drawn on frames."""

import colorsys
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import VideoSource, writer_like
from radnet_mm.video.source import DerivedVideo

Color = tuple[int, ...]

TRUTH_COLOR, IGNORED_COLOR = (255, 255, 255), (150, 150, 150)
#: For looking at, not for training on: half the encoding time of the writer's defaults.
RENDER_QUALITY: dict[str, Any] = {'crf': 23, 'preset': 'superfast'}
# Steps of this much of the colour wheel keep any run of classes far apart.
_GOLDEN_RATIO = 0.618034
_SMALL_PERSON = 5  # In heights of a caption.
_FONT = Path(matplotlib.get_data_path(), 'fonts/ttf/DejaVuSans.ttf')

logger = logging.getLogger(__name__)


class _Plate(NamedTuple):
    pixels: np.ndarray
    top: int
    left: int
    box: tuple[int, int, int, int]


def class_color(label: int) -> Color:
    """A light RGB colour that black text can be read on."""
    hue = (0.13 + label * _GOLDEN_RATIO) % 1
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.65, 1))


@cache
def _lettering(name: str, label: int) -> tuple[str, str]:
    """What to write for a class, and a font that has those letters: its name, or its number."""
    text = ' '.join(name.split())
    for font in _fonts():
        with suppress(OSError, RuntimeError):  # Not a font that FreeType reads.
            face = FT2Font(font)
            is_letters = face.scalable and 'Last Resort' not in face.family_name
            if is_letters and all(face.get_char_index(ord(letter)) for letter in text):
                return text, font
    logger.warning('#%d in the picture is %s, whose letters no installed font has.', label, text)
    return f'#{label}', str(_FONT)


def _fonts() -> Iterator[str]:
    yield str(_FONT)
    from matplotlib.font_manager import findSystemFonts  # Slow, and seldom needed.

    yield from sorted(findSystemFonts())


@lru_cache(maxsize=256)
def _caption(text: str, font_file: str, color: Color, size: int) -> np.ndarray:
    """Text on its plate. OpenCV's own fonts lack accents."""
    font = ImageFont.truetype(font_file, size)
    plate = Image.new('RGB', (round(font.getlength(text)) + 4, sum(font.getmetrics())), color)
    ImageDraw.Draw(plate).text((2, 0), text, fill=(0, 0, 0), font=font)
    return np.asarray(plate)


def _draw_box(
    image: np.ndarray, box: np.ndarray, tube: Tube, classes: Sequence[str], white_truth: bool
) -> _Plate | None:
    """Draw the box, and return its caption if it has one."""
    height, width = image.shape[:2]
    x1, y1, x2, y2 = np.clip(box, 0, [width - 1, height - 1] * 2).round().astype(int).tolist()
    side = min(height, width)
    if tube.ignore:
        cv2.rectangle(image, (x1, y1), (x2, y2), IGNORED_COLOR, max(side // 400, 1))
        return None
    is_truth = tube.score is None and white_truth
    color = class_color(tube.label if tube.actor is None else tube.actor)
    color = TRUTH_COLOR if is_truth else color
    text, font = _lettering(classes[tube.label], tube.label)
    text = text if tube.actor is None else f'{tube.actor}: {text}'
    text += '' if tube.score is None else f' {tube.score:.2f}'
    thickness = max(side // (400 if is_truth else 200), 1 if is_truth else 2)
    thickness = min(thickness, max((x2 - x1) // 10, 1))
    if is_truth:  # White alone is lost on a bright ground.
        cv2.rectangle(image, (x1, y1), (x2, y2), (0, 0, 0), thickness + 1)
    cv2.rectangle(image, (x1, y1), (x2, y2), color, thickness)
    plate = _caption(text, font, color, max(side // 32, 11))[:height, :width]
    # Truth is captioned below its box and detections above, so that a good match hides neither.
    top = min(max(y2 if is_truth else y1 - len(plate), 0), height - len(plate))
    left = min(x1, width - plate.shape[1])
    return _Plate(plate, top, left, (x1, y1, x2, y2))


def _place_captions(image: np.ndarray, plates: Sequence[_Plate]) -> None:
    """Each moves up or down until it hides no earlier one and no small person, or is left out."""
    taken = np.zeros(image.shape[:2], bool)
    for pixels, _, _, (x1, y1, x2, y2) in plates:
        taken[y1:y2, x1:x2] |= y2 - y1 < _SMALL_PERSON * len(pixels)
    for pixels, wanted, left, _ in plates:
        height, width = pixels.shape[:2]
        tops = range(wanted % height, len(image) - height + 1, height)
        for top in sorted(tops, key=lambda top: abs(top - wanted - 1)):
            place = np.s_[top : top + height, left : left + width]
            if not taken[place].any():
                image[place], taken[place] = pixels, True
                break


def draw_frame(
    frame: np.ndarray,
    number: int,
    tubes: Iterable[Tube],
    classes: Sequence[str],
    white_truth: bool = True,
) -> np.ndarray:
    """Return a copy of (H, W, 3) RGB frame `number` with the boxes that `tubes` have on it.

    A tube has its actor's colour, or else its class's, and the best lies on top. With `white_truth`
    annotations are thin and white instead. Ignored people are grey.
    """
    image = frame.copy()
    present = [tube for tube in tubes if tube.start <= number < tube.end]
    present.sort(key=lambda tube: -np.inf if tube.score is None else tube.score)
    plates = [_draw_box(image, t.boxes[number - t.start], t, classes, white_truth) for t in present]
    _place_captions(image, list(filter(None, reversed(plates))))
    return image


def draw_frames(
    frames: Iterable[np.ndarray],
    tubes: Iterable[Tube],
    classes: Sequence[str],
    white_truth: bool = True,
) -> Iterator[np.ndarray]:
    """`draw_frame` for each frame of a video, looking only at the tubes that are under way."""
    waiting = sorted(tubes, key=lambda tube: -tube.start)
    active: list[Tube] = []
    for number, frame in enumerate(frames):
        active = [tube for tube in active if tube.end > number]
        while waiting and waiting[-1].start <= number:
            active.append(waiting.pop())
        yield draw_frame(frame, number, active, classes, white_truth)


class DrawnVideo(DerivedVideo):
    """A video with tubes drawn in as it is read; also a sequence of (H, W, 3) RGB frames.

    Args:
        layers: Results, annotations or both, each rescaled from the size that it states. Where
            there are several, annotations are white.
        min_score: Detections that score less are left out.
    """

    def __init__(
        self,
        video: VideoSource,
        layers: Sequence[VideoTubes],
        classes: Sequence[str],
        min_score: float,
    ) -> None:
        super().__init__(video)
        self._style = classes, len(layers) > 1
        self._tubes = [
            tube
            for layer in layers
            for tube in layer.resized(video.width, video.height).everyone
            if tube.score is None or tube.score >= min_score
        ]

    def frames(self) -> Iterator[np.ndarray]:
        return draw_frames(self.source.frames(), self._tubes, *self._style)

    __iter__ = frames

    def __len__(self) -> int:
        return self.num_frames

    def __getitem__(self, index: int | slice) -> np.ndarray:
        numbers = range(self.num_frames)[index]
        return self.read([numbers])[0] if isinstance(numbers, int) else self.read(numbers)

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        frames = zip(self.source.read(indices), indices, strict=True)
        return [draw_frame(frame, number, self._tubes, *self._style) for frame, number in frames]


def render_video(
    path: str | os.PathLike[str],
    video: VideoSource,
    layers: Sequence[VideoTubes],
    classes: Sequence[str],
    min_score: float = 0.3,
) -> None:
    """Write a `DrawnVideo` as an MP4 with the times, the shape and the sound of `video`.

    Example:
        >>> render_video('seen.mp4', open_video('match.mp4'), [truth, found], classes)
    """
    with writer_like(path, video, sound=True, **RENDER_QUALITY) as write:
        for frame in DrawnVideo(video, layers, classes, min_score):
            write(frame)
