"""The RADNet settings that a user's boxes and tubes call for."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from radnet_mm.datasets import clips
from radnet_mm.geometry.linking import LinkSettings
from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.structures import VideoTubes

#: For people who fill much of the frame, and for small ones.
WHOLE_FRAME_BASE, CROPS_BASE = 'radnet_r18_jhmdb.py', 'radnet_r18_jaad.py'

# A box's size is the root of its area. Small actors have less than this fraction of the frame's.
_SMALL_FRACTION = 0.12
_FINEST_STRIDE, _SIDE_MULTIPLE = 8, 32
# The input is scaled so that a class's smaller boxes have a size between these, in pixels.
_LEAST_PIXELS, _AMPLE_PIXELS = 16, 32
_MAX_ENLARGING, _MAX_INPUT_PIXELS = 2, 1920 * 1088
_MAX_STRETCH, _LEAST_CROP = 1.5, 128
_MAX_INTERVAL, _MIN_TUBELET_IOU = 7, 0.55
# JHMDB's training boxes, and the steps that were chosen for them.
_KNOWN_BOXES, _KNOWN_STEPS = 22_700, 2400
_STEP_LIMITS = 600, 24_000


def suited_base(videos: Sequence[VideoTubes]) -> str:
    """The shipped config to start from. `videos` are as `on_video` gives them."""
    sizes = (np.sqrt(sides.prod(1)) for sides in _sides_by_class(videos, (1, 1)))
    return CROPS_BASE if min(map(np.median, sizes)) < _SMALL_FRACTION else WHOLE_FRAME_BASE


def whole_frame_settings(input_size: Sequence[int], videos: Sequence[VideoTubes]) -> dict[str, Any]:
    """An input with as many pixels in the videos' shape, if this one would distort them much."""
    frame = _frame_size(videos)
    stretch = frame[0] * input_size[1] / (frame[1] * input_size[0])
    if max(stretch, 1 / stretch) <= _MAX_STRETCH:
        return {}
    return {'model.input_size': _rounded(frame * math.sqrt(math.prod(input_size) / frame.prod()))}


def crop_settings(model: dict[str, Any], videos: Sequence[VideoTubes]) -> dict[str, Any]:
    """The input, levels, anchors and crops for `CROPS_BASE`, whose `model` this is."""
    frame = _frame_size(videos)
    small = _size_percentiles(_sides_by_class(videos, frame), 25).min()
    scale = min(_AMPLE_PIXELS / small, max(_LEAST_PIXELS / small, 1), _MAX_ENLARGING)
    size = _rounded(frame * min(scale, math.sqrt(_MAX_INPUT_PIXELS / frame.prod())))

    classes = _sides_by_class(videos, size)
    # Three sizes to a level. The smaller boxes lie between the first two.
    least = _size_percentiles(classes, 25).min() / 2 ** (1 / 4)
    scales = least / _FINEST_STRIDE * 2 ** (np.arange(3) / 3)
    widths, heights = np.concatenate(classes).T
    ratios = np.percentile(heights / widths, [20, 80]).clip(0.1, 10)
    (pyramid,) = model['frame_neck']
    levels = math.ceil(math.log2(1.2 * _size_percentiles(classes, 90).max() / least))
    levels = int(np.clip(levels, len(model['backbone']['out_indices']), 6))
    crop = 1.5 * max(np.percentile(sides.max(1), 75) for sides in classes)
    settings = {
        'model.input_size': size,
        'model.head.anchor_generator.scales': tuple(scales.round(1).tolist()),
        'model.head.anchor_generator.ratios': tuple(np.unique(ratios.round(1)).tolist()),
        'data.crop_size': max(_rounded([crop])[0], _LEAST_CROP),
    }
    if levels != pyramid['neck']['num_outs']:
        settings['model.frame_neck'] = [
            {**pyramid, 'neck': {**pyramid['neck'], 'num_outs': levels}}
        ]
    return settings


def motion_interval(videos: Sequence[VideoTubes], fps: float | None) -> int:
    """The longest frame interval over which most boxes stay on one anchor. Longer shows more."""
    for interval in range(_MAX_INTERVAL, 2, -1):
        overlaps = []
        for video in videos:
            step = clips.own_interval(video, interval, fps)
            for boxes in (tube.boxes for tube in video.tubes):
                rows = range(0, len(boxes) - step, _MAX_INTERVAL)
                overlaps += [mean_iou(boxes, row, boxes, row + step, 1, 0.0) for row in rows]
        if overlaps and np.percentile(overlaps, 25) >= _MIN_TUBELET_IOU:
            return interval
    return 2


def training_steps(videos: Sequence[VideoTubes], on_crops: bool) -> int:
    """Steps that grow with the root of the number of boxes. A crop shows less than a frame."""
    boxes = sum(len(tube.boxes) for video in videos for tube in video.tubes)
    steps = _KNOWN_STEPS * math.sqrt(boxes / _KNOWN_BOXES) * (2 if on_crops else 1)
    return int(np.clip(round(steps, -2), *_STEP_LIMITS))


def tube_settings(
    videos: Sequence[VideoTubes], fps: float | None, clip_len: int, frame_interval: int
) -> dict[str, Any]:
    """The interval, at most `frame_interval`, and the linker's settings that brief tubes need."""
    short = clips.short_tube_settings(videos, fps, clip_len, frame_interval)
    return {
        'model.frame_interval': short.frame_interval,
        'model.linker.top_k': None,
        'model.linker.trim': True,
        'model.linker.min_length': short.min_length,
        # So that a brief action outweighs the cost of cutting it out.
        'model.linker.trim_cost': round(
            LinkSettings.trim_cost * max((short.min_length / LinkSettings.min_length) ** 2, 0.1), 2
        ),
    }


def _frame_size(videos: Sequence[VideoTubes]) -> np.ndarray:
    return np.median([(video.width, video.height) for video in videos], axis=0)


def _rounded(sides: Any) -> tuple[int, ...]:
    return tuple(
        max(round(side / _SIDE_MULTIPLE), 1) * _SIDE_MULTIPLE for side in map(float, sides)
    )


def _sides_by_class(videos: Sequence[VideoTubes], size: Any) -> list[np.ndarray]:
    """The (N, 2) widths and heights of each class's boxes, on frames of that width and height."""
    by_class = defaultdict(list)
    for video in videos:
        for tube in video.resized(1, 1).tubes:
            by_class[tube.label].append((tube.boxes[:, 2:] - tube.boxes[:, :2]).clip(1e-3, 1))
    return [np.concatenate(sides).astype(float) * size for sides in by_class.values()]


def _size_percentiles(classes: list[np.ndarray], percent: float) -> np.ndarray:
    return np.array([np.percentile(np.sqrt(sides.prod(1)), percent) for sides in classes])
