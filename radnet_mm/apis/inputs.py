"""From what users hand an inferencer to named video sources."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.video import VideoSource, find_videos, open_video
from radnet_mm.video.in_memory import FramesInMemory
from radnet_mm.video.source import DerivedVideo
from radnet_mm.video.timing import check_rate

Video = str | os.PathLike[str] | VideoSource | np.ndarray | Iterable[np.ndarray]

_MAX_ITERATOR_BYTES = 2 << 30


def named_videos(inputs: Video | Iterable[Video]) -> dict[str, Video]:
    """Search folders, and name frames in memory by their place: `frames_0`, `frames_1`."""
    inputs = _gathered(inputs) if isinstance(inputs, Iterator) else inputs
    is_list = isinstance(inputs, list | tuple) and not _are_frames(inputs)
    videos: dict[str, Video] = {}
    for place, given in enumerate(inputs if is_list else [inputs]):  # type: ignore[arg-type]
        found: dict = {f'frames_{place}': given}
        if isinstance(given, str | os.PathLike):
            found = find_videos([given])
        elif isinstance(given, VideoSource) and given.path.exists():
            found = {given.path.stem: given}
        if repeated := found.keys() & videos.keys():
            raise InputError(f'Two of the videos would be named {min(repeated)!r}; rename one')
        videos |= found
    return videos


def _gathered(items: Iterable) -> list:
    """What an iterator gives, if that fits in memory. It may fill one array again and again."""
    gathered, size = [], 0
    for item in items:
        gathered.append(copy.copy(item))
        size += getattr(item, 'nbytes', 0)
        if size > _MAX_ITERATOR_BYTES:
            raise InputError('These frames are too many to hold at once; give them to `live`')
    return gathered


def _are_frames(items: Sequence) -> bool:
    return bool(items) and all(isinstance(item, np.ndarray) and item.ndim < 4 for item in items)


def opened(video: Video, fps: float | None = None) -> VideoSource:
    """Return one video as a source. `fps` replaces the rate that it states."""
    check_rate(fps)
    if isinstance(video, str | os.PathLike):
        return open_video(video, fps)
    if isinstance(video, VideoSource):
        source = copy.copy(video)
    elif isinstance(video, Iterable) and getattr(video, 'ndim', 4) == 4:
        source = FramesInMemory(_gathered(video) if isinstance(video, Iterator) else list(video))
    else:
        got = getattr(video, 'shape', type(video).__name__)
        raise InputError(f'A video is a path, or (N, H, W, 3) RGB uint8 frames; got {got}')
    if fps:
        source.fps = fps
    return source


class WithProgress(DerivedVideo):
    """A source that shows a progress bar on a terminal, once reading it has taken a while."""

    _suits_any_size = True

    def __init__(self, video: VideoSource, title: str) -> None:
        super().__init__(video)
        self._title = title

    def frames(self) -> Iterator[np.ndarray]:
        frames, title = self.source.frames(), f'{self._title} {self.path.name}'
        bar = tqdm(frames, title, self.num_frames, leave=False, unit='frame', disable=None, delay=1)
        return iter(bar)
