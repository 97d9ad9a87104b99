"""Decoded frames kept in a temporary file, so that training decodes each frame once."""

import os
import shutil
import tempfile
from typing import IO

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.video.source import DerivedVideo, VideoSource

# Reaching a frame costs far more than decoding its neighbours, so they are kept with it.
_BLOCK_FRAMES = 16
_SHARE_OF_FREE_SPACE = 0.25


def _num_bytes(source: VideoSource) -> int:
    """A byte a frame to say that it is stored, then the frames."""
    return source.num_frames * (1 + source.height * source.width * 3)


class CachedVideo(DerivedVideo):
    """A source backed by its own part of a file that forked workers share.

    Workers that miss the same frame write the same bytes, so they need no lock.
    """

    def __init__(self, source: VideoSource, file: IO[bytes], offset: int) -> None:
        super().__init__(source)
        self._file, self._offset = file, offset

    def __reduce__(self) -> tuple:
        # An unnamed file cannot reach a spawned process, which gets the plain source.
        return (object.__new__, (type(self.source),), vars(self.source))

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        images = np.empty((len(indices), self.height, self.width, 3), np.uint8)
        for index, image in zip(indices, images, strict=True):
            if os.pread(self._file.fileno(), 1, self._offset + index) == b'\0':
                try:
                    self._store(index - index % _BLOCK_FRAMES, _BLOCK_FRAMES)
                except InputError:  # The damage may be in a neighbour only.
                    self._store(index, 1)
            os.preadv(self._file.fileno(), [image.data], self._position(index))
        return list(images)

    def _position(self, index: int) -> int:
        return self._offset + self.num_frames + index * self.height * self.width * 3

    def _store(self, start: int, count: int) -> None:
        images = self.source.read(range(start, min(start + count, self.num_frames)))
        os.pwrite(self._file.fileno(), images.data, self._position(start))
        os.pwrite(self._file.fileno(), b'\1' * len(images), self._offset + start)


def cached(sources: list[VideoSource], max_bytes: float) -> list[VideoSource]:
    """Give the sources a cache if all their frames fit; otherwise return them as they are.

    They fit within `max_bytes` and a quarter of the temporary folder's free space. The file has
    no name, so it goes when the process ends, however that happens. Linux only.
    """
    offsets = np.cumsum([0, *map(_num_bytes, sources)]).tolist()
    room = min(max_bytes, _SHARE_OF_FREE_SPACE * shutil.disk_usage(tempfile.gettempdir()).free)
    if not 0 < offsets[-1] <= room or not hasattr(os, 'posix_fallocate'):
        return sources
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  The sources keep it open.
    try:
        os.posix_fallocate(file.fileno(), 0, offsets[-1])
    except OSError:
        file.close()
        return sources
    return [CachedVideo(source, file, at) for source, at in zip(sources, offsets, strict=False)]
