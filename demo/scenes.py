"""Balloons over a landscape, filmed by a camera that pans, and shakes hard.

Colour, size and pattern are drawn without regard to class. Only the motion tells the classes apart.
"""

from pathlib import Path

import cv2
import numpy as np

from radnet_mm.formats import write_tube_file
from radnet_mm.motion.shake import Shake
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video import write_video

#: Each class's direction over the ground, in x and y.
DIRECTIONS = {'rise': (0, -1), 'sink': (0, 1), 'left': (-1, 0), 'right': (1, 0), 'hover': (0, 0)}
CLASSES = list(DIRECTIONS)

_SIZE = np.array([256, 192])
_MARGIN = 48  # Scenery beyond the frame, for the shake to reveal.
_NUM_FRAMES = 24
_FPS = 12
_SHAKE = 0.67  # Of the picture with its margins, which makes it 'strong' without them.
# In pixels, and pixels a frame.
_RADII = (17, 26)
_SPEEDS = (4.0, 5.0)
_MAX_PAN = 1.0


def _color(rng: np.random.Generator, hues: tuple[int, int], saturation: int, value: int) -> list:
    hsv = np.array([[[rng.integers(*hues), saturation, value + rng.integers(-20, 20)]]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0].tolist()


def _landscape(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    sky = np.linspace(_color(rng, (100, 115), 130, 220), (235, 235, 230), height)
    image = np.repeat(sky[:, None], width, axis=1).astype(np.uint8)
    for x, y, size in rng.integers((0, 0, 8), (width, height // 2, 22), (12, 3)).tolist():
        cv2.ellipse(image, (x, y), (2 * size, size // 2), 0, 0, 360, (245,) * 3, -1, cv2.LINE_AA)
    for level in (0.5, 0.62, 0.75):
        ridge = cv2.resize(rng.normal(level, 0.05, (1, 7)), (width, 1), None, 0, 0, cv2.INTER_CUBIC)
        image[np.arange(height)[:, None] > ridge * height] = _color(rng, (30, 65), 110, 150)
        for x in rng.integers(0, width, 9):
            tree = [x, ridge[0, x] * height + 12] + rng.uniform(5, 9) * np.array(
                [[-1, 0], [1, 0], [0, -3]]
            )
            cv2.fillConvexPoly(
                image, tree.astype(np.int32), _color(rng, (50, 80), 150, 80), cv2.LINE_AA
            )
    return image


def _draw_balloon(image: np.ndarray, centre: np.ndarray, radius: float, colors: list) -> None:
    subpixel_bits = 4
    point = np.round((centre - 0.5) * 2**subpixel_bits).astype(int).tolist()
    for share, color in zip((1, 0.7, 0.3), colors):
        axes = round(share * radius * 2**subpixel_bits), round(radius * 2**subpixel_bits)
        cv2.ellipse(image, point, axes, 0, 0, 360, color, -1, cv2.LINE_AA, subpixel_bits)


def _flight_paths(
    rng: np.random.Generator, labels: list[int], radii: np.ndarray, pan: np.ndarray
) -> np.ndarray:
    """(N, T, 2) centres in the steady frame, which stay in it and never hide each other."""
    times = np.arange(_NUM_FRAMES)[:, None] - (_NUM_FRAMES - 1) / 2
    directions = np.array([DIRECTIONS[CLASSES[label]] for label in labels])
    first, second = np.triu_indices(len(labels), 1)
    while True:
        velocities = directions * rng.uniform(*_SPEEDS, (len(labels), 1)) - pan
        reach = radii[:, None] + np.abs(velocities) * times[-1]
        paths = rng.uniform(reach, _SIZE - reach)[:, None] + velocities[:, None] * times
        gaps = np.linalg.norm(paths[first] - paths[second], axis=-1).min(axis=1)
        if (gaps > 0.8 * (radii[first] + radii[second])).all():
            return paths


def make_video(rng: np.random.Generator, labels: list[int]) -> tuple[list[np.ndarray], VideoTubes]:
    """The (H, W, 3) frames and the truth of one video, with a balloon for each label."""
    pan, radii = rng.uniform(-_MAX_PAN, _MAX_PAN, 2), rng.uniform(*_RADII, len(labels))
    centres = _flight_paths(rng, labels, radii, pan) + _MARGIN
    colors = [[_color(rng, (0, 180), depth, 230) for depth in (230, 90, 230)] for _ in labels]
    stage = _SIZE + 2 * _MARGIN
    shake = Shake(_SHAKE, int(rng.integers(2**31)), *stage.tolist())
    steady = np.concatenate([centres - radii[:, None, None], centres + radii[:, None, None]], -1)
    boxes = (shake.boxes(steady, np.arange(_NUM_FRAMES)) - _MARGIN).clip(0, np.tile(_SIZE, 2))
    if ((boxes[..., 2:] - boxes[..., :2]).min(axis=(1, 2)) < radii).any():
        return make_video(rng, labels)  # The shake threw a balloon out of view.
    room = int(_MAX_PAN * _NUM_FRAMES)
    landscape = _landscape(rng, *(stage + 2 * room).tolist())

    frames = []
    for number in range(_NUM_FRAMES):
        middle = stage / 2 + room + pan * number
        image = cv2.getRectSubPix(landscape, stage.tolist(), middle.tolist())
        for balloon in zip(centres[:, number], radii, colors):
            _draw_balloon(image, *balloon)
        frames.append(shake.frame(image, number)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN])

    tubes = [Tube(label, 0, tube) for label, tube in zip(labels, boxes.astype(np.float32))]
    width, height = _SIZE.tolist()
    return frames, VideoTubes(_NUM_FRAMES, tubes, width, height, _FPS)


def make_data_set(folder: Path, seed: int, counts: dict[str, int]) -> TubeSet:
    """Write `videos/` and `annotations.json`, with `counts` videos in each split."""
    rng = np.random.default_rng(seed)
    videos, splits = {}, {}
    for split, count in counts.items():
        splits[split] = [f'{split}/{number:03d}' for number in range(count)]
        for name in splits[split]:
            frames, videos[name] = make_video(rng, rng.permutation(len(CLASSES))[:3].tolist())
            write_video(folder / 'videos' / f'{name}.mp4', frames, _FPS)
    annotations = TubeSet(CLASSES, videos, splits)
    write_tube_file(annotations, folder / 'annotations.json')
    return annotations
