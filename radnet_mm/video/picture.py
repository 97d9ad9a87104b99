"""From a decoded frame to the picture that a player shows."""

from functools import lru_cache
from threading import Lock
from typing import Any

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from radnet_mm.errors import InputError

# FFmpeg's numbers for the PQ and HLG transfers, and for a matrix that its scaler lacks.
_HDR_TRANSFERS = (16, 18)
_YCGCO = 8
_FROM_HDR = ('scale', 'out_transfer=bt709:out_primaries=bt709:threads=1')
_FROM_YCGCO = ('colorspace', 'iall=bt709:ispace=ycgco:all=bt709:fast=1:threads=1')
# SWS_AREA, and SWS_FULL_CHR_H_INT, which keeps a colour for each pixel. PyAV 17 cannot name it.
_MEAN_OF_AREA = 0x20 | 0x2000
# OpenCV's codes, by whether x and y are reversed.
_FLIPS = {(True, False): 1, (False, True): 0, (True, True): -1}


class Display:
    """The size and the display matrix of a stream, as its first frame has them.

    Attributes:
        transposed: Whether the stored rows are shown as columns.
        width, height: Size in pixels of the upright picture.
    """

    def __init__(self, first: av.VideoFrame, name: object) -> None:
        matrix = first.side_data.get('DISPLAYMATRIX')
        # A stored (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self.transposed = abs(b) > abs(a)
        self._flip = _FLIPS.get((c < 0, b < 0) if self.transposed else (a < 0, d < 0))
        self._name = name
        self.width, self.height = (first.width, first.height)[:: -1 if self.transposed else 1]

    def picture(
        self, frame: av.VideoFrame, converter: VideoReformatter, size: tuple[int, int] | None = None
    ) -> np.ndarray:
        """The frame as upright (H, W, 3) RGB uint8, or reduced to `size`, a width and a height.

        Use one `converter` for each thread.
        """
        whole = self.width, self.height
        width, height = (size or whole)[:: -1 if self.transposed else 1]
        method: Any = 'BILINEAR' if size in (None, whole) else _MEAN_OF_AREA
        try:
            frame = converter.reformat(
                _ordinary(frame), width, height, 'rgb24', interpolation=method, threads=1
            )
        except av.FFmpegError as error:
            raise InputError(
                f'{self._name}: FFmpeg cannot turn its colours into RGB ({error.strerror}); '
                'export it again as BT.709'
            ) from error
        image = cv2.transpose(frame.to_ndarray()) if self.transposed else frame.to_ndarray()
        return np.ascontiguousarray(image) if self._flip is None else cv2.flip(image, self._flip)


def _ordinary(frame: av.VideoFrame) -> av.VideoFrame:
    """The frame in colours that the scaler converts rightly with no further settings."""
    if frame.color_trc not in _HDR_TRANSFERS and frame.colorspace != _YCGCO:
        return frame
    colours = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    graph, lock = _colour_filter(frame.width, frame.height, frame.format.name, *colours)
    with lock:
        graph.push(frame)
        return graph.vpull()


@lru_cache(maxsize=8)
def _colour_filter(
    width: int, height: int, pixels: str, matrix: int, levels: int, *_transfer_and_primaries: int
) -> tuple[av.filter.Graph, Lock]:
    """Shared between videos and threads, because FFmpeg takes seconds to fill its HDR table."""
    graph = av.filter.Graph()
    source = (
        f'video_size={width}x{height}:pix_fmt={pixels}:time_base=1/25:'
        f'colorspace={matrix}:range={levels}'
    )
    convert = _FROM_YCGCO if matrix == _YCGCO else _FROM_HDR
    filters = [('buffer', source), convert, ('format', 'rgb24'), ('buffersink', None)]
    graph.link_nodes(*(graph.add(*each) for each in filters)).configure()
    return graph, Lock()
