"""Some frames of a video, or a window in them, as a video of its own."""

from collections.abc import Iterator

import numpy as np

from radnet_mm.video.source import DerivedVideo, VideoSource
from radnet_mm.video.timing import Timing


class VideoPart(DerivedVideo):
    """The frames from `start` to before `end`, cut to `window`: x1, y1, x2, y2 in whole pixels."""

    def __init__(
        self, video: VideoSource, start: int, end: int, window: tuple[int, ...] | None = None
    ) -> None:
        super().__init__(video)
        self._frames = range(start, end)
        left, top, right, bottom = window or (0, 0, video.width, video.height)
        self._window = np.s_[:, top:bottom, left:right]
        self.width, self.height = right - left, bottom - top
        self.camera = None if window else video.camera and video.camera.on_frames(self._frames)

    @classmethod
    def between(cls, video: VideoSource, start: float, end: float) -> 'VideoPart':
        """The frames from `start` to `end` seconds; at least one."""
        first = min(int(video.frame_at(start)), video.num_frames - 1)
        return cls(video, first, max(int(video.frame_at(end)), first + 1))

    @property
    def start_seconds(self) -> float:
        """When it begins in its source."""
        return float(self.source.times[self._frames.start])

    @property
    def num_frames(self) -> int:
        return len(self._frames)

    def _own_timing(self) -> Timing:
        if self.source.timing.uneven is None:
            return self.source.timing
        times = self.source.times[self._frames.start : self._frames.stop + 1]
        return Timing(self.num_frames / float(times[-1] - times[0]), times - times[0])

    def frames(self) -> Iterator[np.ndarray]:
        return (frame[self._window[1:]] for frame in self.source.frames_at(self._frames))

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return list(self.source.read([self._frames[index] for index in indices])[self._window])
