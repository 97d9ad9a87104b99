"""A video whose frames are already in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.video.source import VideoSource


def as_rgb(frame: np.ndarray) -> np.ndarray:
    """Return a grey (H, W) or RGB (H, W, 3) uint8 frame as contiguous RGB."""
    frame = np.asarray(frame)
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (3,)):
        raise InputError(f'A frame is (H, W, 3) RGB uint8; got {frame.shape} {frame.dtype}')
    if not frame.size:
        raise InputError(f'A frame of shape {frame.shape} is empty')
    return np.dstack([frame] * 3) if frame.ndim == 2 else np.ascontiguousarray(frame)


class FramesInMemory(VideoSource):
    """(N, H, W, 3) RGB uint8 frames, or a list of them. They are not copied."""

    def __init__(self, frames: np.ndarray | Sequence[np.ndarray], fps: float | None = None) -> None:
        self.path, self.fps, self._frames = Path('frames'), fps, frames
        sizes = {np.shape(frame)[:2] for frame in frames}
        if len(sizes) != 1:
            raise InputError(f'A video needs frames, all of one size; got sizes {sorted(sizes)}')
        self.height, self.width = as_rgb(frames[0]).shape[:2]

    @property
    def num_frames(self) -> int:
        return len(self._frames)

    def frames(self) -> Iterator[np.ndarray]:
        return map(as_rgb, self._frames)

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        return [as_rgb(self._frames[index]) for index in indices]
