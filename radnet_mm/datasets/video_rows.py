"""A video as a sequence of short clips, one for each row of features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from mmengine.dataset import Compose

from radnet_mm.errors import InputError
from radnet_mm.inference.frame_stream import FrameStream
from radnet_mm.video import VideoSource
from radnet_mm.video.timing import ASSUMED_FPS, state_assumed_rate


@dataclass(frozen=True)
class ClipSettings:
    """Row i stands for frames `i * stride` to `(i + 1) * stride`; its clip is centred there.

    Attributes:
        clip_len, frame_interval: The frames of a clip, and the step between them.
        fps: The rate at which all of these count. Other videos are resampled to it.
        transforms: Applied to each frame. They must give one size and draw nothing at random.
    """

    clip_len: int = 16
    frame_interval: int = 1
    stride: int = 16
    fps: float = ASSUMED_FPS
    transforms: Sequence[dict] = ()

    def __post_init__(self) -> None:
        counts = (self.clip_len, self.frame_interval, self.stride)
        if not all(isinstance(n, int) and 1 <= n <= 4096 for n in counts) or not 0 < self.fps < 1e4:
            raise InputError(
                f'clip_len, frame_interval and stride must be from 1 to 4096, and fps above 0; '
                f'they are {counts} and {self.fps}'
            )

    @property
    def seconds_per_row(self) -> float:
        return self.stride / self.fps


class VideoRows:
    """Reads like `Features`, but each row is a (clip_len, H, W, 3) uint8 clip.

    Attributes:
        duration: The video's length in seconds.
    """

    def __init__(self, video: VideoSource, settings: ClipSettings) -> None:
        self.video, self.settings = video, settings
        self._stream = FrameStream(video, Compose(settings.transforms))
        if not video.fps:
            state_assumed_rate('cut into clips', settings.fps)
        times = video.times if video.fps else np.arange(video.num_frames + 1) / settings.fps
        self.duration = float(times[-1])
        # A frame serves from a little before its time, so that even video gives its nearest frame.
        self._changes = (times[1:-1] - np.diff(times).min() / 2) * settings.fps - 1e-6

    def __str__(self) -> str:
        return str(self.video.path)

    def __len__(self) -> int:
        return math.ceil(round(self.duration / self.settings.seconds_per_row, 6))

    def frame_numbers(self, start: int, stop: int) -> np.ndarray:
        """(rows, clip_len) frames of the video. At its ends, the first or last is repeated."""
        clip = np.arange(self.settings.clip_len) * self.settings.frame_interval
        clip += (self.settings.stride - clip[-1] - 1) // 2
        nominal = np.arange(start, stop)[:, None] * self.settings.stride + clip
        return self._changes.searchsorted(nominal)

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return some rows, by seeking."""
        numbers = self.frame_numbers(start, stop)
        distinct, places = np.unique(numbers, return_inverse=True)
        frames = np.stack(list(self._stream.transformed(self.video.read(distinct))))
        return frames[places.reshape(numbers.shape)]

    def chunks(self, size: int) -> Iterator[np.ndarray]:
        """Yield all rows in order, at most `size` at a time, decoding each frame once."""
        decoded = self.video.frames()
        position = 0
        ready: dict[int, np.ndarray] = {}
        for start in range(0, len(self), size):
            numbers = self.frame_numbers(start, min(start + size, len(self)))
            ready = {number: frame for number, frame in ready.items() if number >= numbers[0, 0]}
            # The next chunk's first clips may reach back among these frames.
            reach = self.settings.clip_len * self.settings.frame_interval // self.settings.stride
            wanted = set(self.frame_numbers(start, start + size + reach + 1).flat)
            for frame in islice(decoded, max(int(numbers.max()) + 1 - position, 0)):
                if position in wanted:
                    (ready[position],) = self._stream.transformed([frame])
                position += 1
            if position <= numbers.max():
                raise InputError(f'{self}: ends at frame {position} of {self.video.num_frames}')
            frames = np.stack([ready[number] for number in numbers.flat])
            yield frames.reshape(*numbers.shape, *frames.shape[1:])
