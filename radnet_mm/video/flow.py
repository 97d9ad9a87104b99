"""Optical flow, as the images that the flow stream reads.

A flow image is (H, W, 3) uint8 in the layout of ACT's published flow: motion to the right in red
and downwards in green, both centred on 128. Blue is not used. Image t shows the motion from frame
t to frame t + 1, and a video's last image repeats the one before.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import cv2
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.structures import CameraPath
from radnet_mm.video.steady import on_pixel_centres

ZERO_LEVEL = 128
LEVELS_PER_PIXEL = 16
# Larger video is reduced to this shorter side first, so that a level means the same in all video.
MEASURED_SIDE = 240
DEFAULT_METHOD = 'dis_medium'

_MIN_SIDE = 32  # DIS refuses, or crashes on, less.

#: From two grey (H, W) frames to (H, W, 2) float32 motion in pixels.
Estimator = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _dis(preset: int) -> Estimator:
    estimator = cv2.DISOpticalFlow_create(preset)
    return lambda first, second: estimator.calc(first, second, None)


def _farneback() -> Estimator:
    return lambda first, second: cv2.calcOpticalFlowFarneback(
        first,
        second,
        None,
        0.5,
        levels=3,
        winsize=15,
        iterations=3,
        poly_n=5,
        poly_sigma=1.2,
        flags=0,
    )


METHODS: dict[str, Callable[[], Estimator]] = {
    'dis_ultrafast': partial(_dis, cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST),
    'dis_fast': partial(_dis, cv2.DISOPTICAL_FLOW_PRESET_FAST),
    'dis_medium': partial(_dis, cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
    'farneback': _farneback,
}


def checked_method(method: str) -> str:
    """Return `method`, if it is one."""
    if method not in METHODS:
        raise InputError(f'The flow method is one of {", ".join(METHODS)}, not {method!r}')
    return method


def scaled_grey(frame: np.ndarray, scale: float) -> np.ndarray:
    """A (H, W, 3) RGB frame in grey, with its sides multiplied by `scale`, ready for flow."""
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
    size = tuple(max(round(side * scale), _MIN_SIDE) for side in grey.shape[::-1])
    return (
        grey if size == grey.shape[::-1] else cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    )


def encode_flow(motion: np.ndarray) -> np.ndarray:
    """The flow image of (H, W, 2) motion in pixels. Level 0 is left out: it has no mirror image."""
    levels = cv2.addWeighted(motion, LEVELS_PER_PIXEL, motion, 0, ZERO_LEVEL, dtype=cv2.CV_8U)
    unused = np.full(motion.shape[:2], ZERO_LEVEL, np.uint8)
    return cv2.merge([np.maximum(levels, 1), unused])


_MIRRORED_LEVELS = np.dstack(
    [np.minimum(2 * ZERO_LEVEL - np.arange(256), 255), np.arange(256), np.arange(256)]
).astype(np.uint8)


def negate_horizontal(flow: np.ndarray) -> np.ndarray:
    """What mirroring does to the values of a flow image."""
    return cv2.LUT(flow, _MIRRORED_LEVELS)


class FlowMeter:
    """Measures flow images by one method. Use one meter for each thread."""

    def __init__(self, method: str = DEFAULT_METHOD) -> None:
        self._estimate = METHODS[checked_method(method)]()

    def __call__(
        self, first: np.ndarray, second: np.ndarray, camera: np.ndarray | None = None
    ) -> np.ndarray:
        """The flow image from one (H, W, 3) RGB frame to the next, at the measured size.

        Args:
            camera: (3, 3) how the background's pixels move. That motion is taken out first.
        """
        scale = min(MEASURED_SIDE / min(first.shape[:2]), 1)
        before, after = scaled_grey(first, scale), scaled_grey(second, scale)
        if camera is not None:
            matrix = on_pixel_centres(camera, first.shape[1::-1], before.shape[::-1])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            # What has left the view keeps its old picture, and so shows no motion.
            after = cv2.warpPerspective(
                after, matrix, before.shape[::-1], before.copy(), flags, cv2.BORDER_TRANSPARENT
            )
        return encode_flow(self._estimate(before, after))


def with_flow(
    frames: Iterable[np.ndarray],
    method: str = DEFAULT_METHOD,
    stored: Iterable[np.ndarray] = (),
    camera: CameraPath | None = None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each frame with its flow image, reading one frame ahead.

    Args:
        stored: The flow images that were measured before. They serve where the camera is still.
        camera: Its motion is taken out. The path may be growing as `frames` are read.
    """
    meter, known = FlowMeter(method), iter(stored)
    previous = flow = None
    for number, frame in enumerate(frames):
        if previous is not None:
            flow, moved = next(known, None), camera.motion(number - 1, number) if camera else None
            if flow is None or moved is not None:
                flow = meter(previous, frame, moved)
            yield previous, flow
        previous = frame
    if previous is not None:
        yield previous, meter(previous, previous) if flow is None else flow
