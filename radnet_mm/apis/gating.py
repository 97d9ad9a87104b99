"""Running a tube detector only on the proposed parts of a long video."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.part import VideoPart
from radnet_mm.video.timing import ROUNDING_SECONDS


def detect_within(
    detect: Callable[[VideoSource], VideoTubes],
    video: VideoSource,
    times: np.ndarray,
    margin: float = 0.5,
) -> VideoTubes:
    """Return the tubes in some parts of a video, best first, in the whole video's frame numbers.

    Args:
        detect: Such as `RADNetInferencer.detect`.
        times: (N, 2) starts and ends in seconds. Parts that overlap are run as one.
        margin: Seconds added at both ends of each.
    """
    if not video.fps:
        raise InputError(f'{video.path} has no frame rate, which times in seconds need; give fps')
    tubes: list[Tube] = []
    detections = []
    for start, end in frame_spans(times, margin, video):
        found = detect(VideoPart(video, start, end))
        # Each part numbers its actors from 0.
        taken = max((tube.actor + 1 for tube in tubes if tube.actor is not None), default=0)
        for tube in found.tubes:
            actor = None if tube.actor is None else tube.actor + taken
            tubes.append(replace(tube, start=tube.start + start, actor=actor))
        if found.detections is not None:
            detections.append(found.detections + np.array([start, 0, 0, 0, 0, 0, 0], np.float32))
    tubes.sort(key=lambda tube: -(tube.score or 0))
    joined = np.concatenate(detections) if detections else None
    return video.with_tubes(tubes, joined)


def frame_spans(times: np.ndarray, margin: float, video: VideoSource) -> list[list[int]]:
    """The first and one-past-last frames of the union of (N, 2) times, widened by `margin`."""
    spans: list[list[int]] = []
    firsts = video.frame_at(times[:, 0] - margin)
    lasts = video.times[:-1].searchsorted(times[:, 1] + margin - ROUNDING_SECONDS)
    for first, last in sorted(zip(firsts.tolist(), lasts.tolist(), strict=True)):
        if spans and first <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], last)
        elif first < last:
            spans.append([first, last])
    return spans
