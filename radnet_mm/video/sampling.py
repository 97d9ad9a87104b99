"""Showing a model only some of a video's frames, and carrying its results back to all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video.source import VideoSource


def frame_step(fps: float | None, wanted_fps: float | None) -> int:
    """The step that brings `fps` nearest to `wanted_fps`, or 1 if either is unknown.

    A whole step keeps the frames evenly spaced; uneven ones would look like jerky motion.
    """
    return max(round(fps / wanted_fps), 1) if fps and wanted_fps else 1


class EveryNthFrame(VideoSource):
    """Frames 0, `step`, 2 `step` and so on of another source."""

    def __init__(self, video: VideoSource, step: int) -> None:
        self.path, self.width, self.height = video.path, video.width, video.height
        self.fps = video.fps and video.fps / step
        self._video, self._numbers = video, range(0, video.num_frames, step)

    @property
    def num_frames(self) -> int:
        return len(self._numbers)

    def frames(self) -> Iterator[np.ndarray]:
        return islice(self._video.frames(), 0, None, self._numbers.step)

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return list(self._video.read([self._numbers[index] for index in indices]))

    def on_all_frames(self, found: VideoTubes) -> VideoTubes:
        """Turn results on these frames into results on the whole video."""
        step, num_frames = self._numbers.step, self._video.num_frames
        if step == 1:
            return found
        tubes = [on_source_frames(tube, self._numbers, num_frames) for tube in found.tubes]
        rows = found.detections
        if rows is not None:
            frames = (rows[:, :1] * step + np.arange(step)).ravel()
            order = np.argsort(frames, kind='stable')[: np.count_nonzero(frames < num_frames)]
            rows = rows[order // step]
            rows[:, 0] = frames[order]
        return VideoTubes(num_frames, tubes, found.width, found.height, self._video.fps, rows)


def on_source_frames(tube: Tube, numbers: Sequence[int], num_frames: int) -> Tube:
    """Interpolate a tube on sampled frames, which are the source's frames `numbers`.

    Its last box lasts until the next sampled frame, or else until `num_frames`.
    """
    known = numbers[tube.start : tube.end]
    frames = np.arange(known[0], numbers[tube.end] if tube.end < len(numbers) else num_frames)
    boxes = np.stack([np.interp(frames, known, side) for side in tube.boxes.T], axis=1)
    return replace(tube, start=known[0], boxes=boxes.astype(np.float32))
