"""Which clips of a video are trained on, and their tubelets."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.linking import LinkSettings
from radnet_mm.geometry.same_actor import same_actor
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.sampling import samples_per_frame

_SHORT_TUBE_PERCENTILE = 10


class ShortTubeSettings(NamedTuple):
    """Settings of a model with which the short tubes of every class are learnt and reported."""

    clip_len: int
    frame_interval: int
    min_length: int


def on_video(truth: VideoTubes, video: VideoSource) -> VideoTubes:
    """A video's labels in its pixels and at its rate, as far as both go."""
    return replace(
        truth.resized(video.width, video.height),
        num_frames=min(truth.num_frames, video.num_frames),
        width=video.width,
        height=video.height,
        fps=video.fps or truth.fps,
    )


def typical_fps(rates: Iterable[float | None]) -> float | None:
    """The median of the rates that are known, which a model is trained for."""
    known = [rate for rate in rates if rate]
    return float(statistics.median_low(known)) if known else None


def pace(video: VideoTubes, fps: float | None) -> float:
    """How many of a video's frames pass in one frame of a model for `fps`, as in testing."""
    return 1 / float(samples_per_frame(1 / video.fps, fps)) if video.fps and fps else 1


def own_interval(video: VideoTubes, frame_interval: int, fps: float | None) -> int:
    """The step in this video that lasts as long as `frame_interval` frames at `fps`."""
    return max(round(frame_interval * pace(video, fps)), 1)


def training_clips(
    video: VideoTubes, clip_len: int, frame_interval: int, fps: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """The `clip_starts` of a video, for a model at `fps`."""
    interval = own_interval(video, frame_interval, fps)
    return clip_starts(video.tubes, clip_len, interval, video.num_frames)


def short_tube_settings(
    videos: Iterable[VideoTubes], fps: float | None, clip_len: int, frame_interval: int
) -> ShortTubeSettings:
    """Lower the settings until a clip, and the shortest tube reported, is half a short tube."""
    lengths = defaultdict(list)
    for video in videos:
        for tube in video.tubes:
            if len(tube.boxes) > 1:  # A stray box is no measure of its action.
                lengths[tube.label].append(len(tube.boxes) / pace(video, fps))
    by_class = [np.percentile(each, _SHORT_TUBE_PERCENTILE) for each in lengths.values()]
    short = int(min(by_class, default=1))
    interval = min(frame_interval, (short - 1) // 2 // max(clip_len - 1, 1))
    settings = min(clip_len, short), interval, min(LinkSettings.min_length, short // 2)
    return ShortTubeSettings(*(max(value, 1) for value in settings))


def clip_frames(
    starts: np.ndarray | int, clip_len: int, frame_interval: int, num_frames: int
) -> np.ndarray:
    """The (..., K) frames of the clips at `starts`. Past the end, the last frame repeats."""
    return np.minimum(np.add.outer(starts, frame_interval * np.arange(clip_len)), num_frames - 1)


def clip_starts(
    tubes: list[Tube], clip_len: int, frame_interval: int, num_frames: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first frames of the clips with action, and of those with none.

    A clip in which a tube begins or ends is neither: its truth would be a partial tubelet.
    """
    reach = (clip_len - 1) * frame_interval
    count = max(num_frames - reach, 1)
    last = np.minimum(np.arange(count) + reach, num_frames - 1)
    whole, partial = np.zeros((2, count), bool)
    for tube in tubes:
        touched = slice(max(tube.start - reach, 0), tube.end)
        covered = (np.arange(*touched.indices(count)) >= tube.start) & (last[touched] < tube.end)
        whole[touched] |= covered
        partial[touched] |= ~covered & (last[touched] >= tube.start)
    return np.flatnonzero(whole & ~partial), np.flatnonzero(~whole & ~partial)


def tubelets_at(tubes: list[Tube], frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (N, K, 4) float32 boxes and (N,) labels of the tubes that cover (K,) rising frames.

    An ignored person need only meet the clip, and has its nearest box on the other frames.
    """
    first, last = int(frames[0]), int(frames[-1])
    covering = [
        tube
        for tube in tubes
        if tube.start <= (last if tube.ignore else first)
        and (first if tube.ignore else last) < tube.end
    ]
    rows = [tube.boxes.take(frames - tube.start, axis=0, mode='clip') for tube in covering]
    boxes = np.array(rows, np.float32)
    labels = np.array([tube.label for tube in covering], np.int64)
    return boxes.reshape(-1, len(frames), 4), labels


def has_multi_label(tubes: list[Tube]) -> bool:
    """Whether two tubes of different classes are on the same actor while both last."""
    active: list[Tube] = []
    for tube in sorted(tubes, key=lambda tube: tube.start):
        active = [other for other in active if other.end > tube.start]
        for other in active:
            if other.label != tube.label:
                shared = other.boxes[tube.start - other.start :][: len(tube.boxes)]
                if same_actor(shared.astype(float), tube.boxes[: len(shared)].astype(float)):
                    return True
        active.append(tube)
    return False
