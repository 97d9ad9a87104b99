"""Showing a model a video at its own rate, and carrying its results back to the video's frames."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import cv2
import numpy as np

from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video.source import DerivedVideo, VideoSource
from radnet_mm.video.timing import Timing

# More samples of one frame would show a model nothing new.
_MAX_SAMPLES = 30
_DOUBTFUL_SAMPLES = 4

logger = logging.getLogger(__name__)


def samples_per_frame(seconds: np.ndarray | float, model_fps: float) -> np.ndarray:
    """How often a model should see frames that last so long: 3 is thrice, 1/2 is every other one.

    The ratios are whole, which keeps even frames even; any others would look like jerky motion.
    """
    periods = np.multiply(seconds, model_fps)
    samples = np.ceil(periods.round(6) - 0.5).clip(1, _MAX_SAMPLES)
    return samples / (1 / periods).round(6).round().clip(min=1)


def faded(frame: np.ndarray, following: np.ndarray, fraction: float) -> np.ndarray:
    """A picture that far from a frame to the next. Plain copies would show its actors as still."""
    return cv2.addWeighted(frame, 1 - fraction, following, fraction, 0) if fraction else frame


def at_rate(video: VideoSource, model_fps: float) -> VideoSource:
    """The video as a model that learnt at `model_fps` should see it; itself if that is near."""
    samples = samples_per_frame(np.diff(video.times), model_fps)
    if np.median(samples) >= _DOUBTFUL_SAMPLES:
        logger.warning(
            '%s: %.3g frames a second show too little of the motion that the model learnt at %.3g, '
            'so its classes may be wrong. Train on video of this rate.',
            video.path,
            video.fps,
            model_fps,
        )
    counts = np.diff(np.ceil(samples.cumsum() - 1e-4).astype(int), prepend=0)
    return video if (counts == 1).all() else SampledVideo(video, counts)


class SampledVideo(DerivedVideo):
    """Each frame of a source as often as (T,) `counts` says: never, once, or fading into the next.

    Attributes:
        numbers: The source's number of each of these frames.
    """

    _suits_any_size = True

    def __init__(self, source: VideoSource, counts: np.ndarray) -> None:
        super().__init__(source)
        self._counts, self.numbers = counts, np.arange(len(counts)).repeat(counts)
        self.camera = source.camera and source.camera.on_frames(self.numbers)

    @property
    def num_frames(self) -> int:
        return len(self.numbers)

    def _own_timing(self) -> Timing:
        return Timing(self.num_frames / float(self.source.times[-1]))

    def frames(self) -> Iterator[np.ndarray]:
        pairs = pairwise(chain(self.source.frames(), [None]))
        for (frame, following), count in zip(pairs, self._counts.tolist(), strict=True):
            assert frame is not None
            for step in range(count):
                yield frame if following is None else faded(frame, following, step / count)

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        numbers = self.numbers[indices]
        fractions = (indices - self.numbers.searchsorted(numbers)) / self._counts[numbers]
        following = np.minimum(numbers + (fractions > 0), len(self._counts) - 1)
        return list(map(faded, *np.split(self.source.read([*numbers, *following]), 2), fractions))

    def on_source_frames(self, found: VideoTubes) -> VideoTubes:
        """Turn results on these frames into results on the source's."""
        tubes = [on_source_frames(t, self.numbers, self.source.num_frames) for t in found.tubes]
        rows = found.detections
        if rows is not None:
            # A frame takes those of its own picture, or else of the last one that was seen.
            seen = self._counts.cumsum() - self._counts.clip(min=1)
            rows = rows[np.argsort(rows[:, 0], kind='stable')]
            starts, ends = (rows[:, 0].searchsorted(seen, side) for side in ('left', 'right'))
            rows = rows[np.concatenate([*map(np.arange, starts, ends)])]
            rows[:, 0] = np.arange(len(seen)).repeat(ends - starts)
        return self.source.with_tubes(tubes, rows)


def on_source_frames(tube: Tube, numbers: Sequence[int] | np.ndarray, num_frames: int) -> Tube:
    """Move a tube from sampled frames, which are the source's frames `numbers`, to the source's.

    Its last box lasts until the next sampled frame, or else until `num_frames`.
    """
    known, first = np.unique(numbers[tube.start : tube.end], return_index=True)
    if tube.start and numbers[tube.start - 1] == known[0] and len(known) > 1:
        known, first = known[1:], first[1:]  # It began while that frame was fading.
    end = max(numbers[tube.end] if tube.end < len(numbers) else num_frames, known[-1] + 1)
    boxes = interpolate_boxes(known, tube.boxes[first], np.arange(known[0], end))
    return replace(tube, start=int(known[0]), boxes=boxes)
