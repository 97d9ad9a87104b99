"""Flow images on disk: a folder of JPEGs for each video, as ACT publishes them."""

import json
import os
import shutil
from itertools import islice, pairwise
from pathlib import Path

import cv2

from radnet_mm.errors import InputError
from radnet_mm.files import write_whole
from radnet_mm.video.flow import LEVELS_PER_PIXEL, MEASURED_SIDE, ZERO_LEVEL, FlowMeter
from radnet_mm.video.folder import FrameFolder
from radnet_mm.video.parallel import ordered_map
from radnet_mm.video.source import VideoSource

RECORD = 'flow.json'

_ENCODING = {
    'format': 'radnet-flow',
    'version': 1,
    'channels': ['x', 'y', 'unused'],
    'zero_level': ZERO_LEVEL,
    'levels_per_pixel': LEVELS_PER_PIXEL,
    'max_shorter_side': MEASURED_SIDE,
}
# The two directions lie in the colours, so those keep their full resolution.
_JPEG = [
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]


def _read_record(folder: Path) -> dict | None:
    path = folder / RECORD
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path}: is damaged; delete the folder and extract it again') from error
    if not isinstance(record, dict) or any(record.get(k) != v for k, v in _ENCODING.items()):
        raise InputError(
            f'{path}: is not flow of version 1; delete the folder and extract it again'
        )
    return record


class FlowFolder(FrameFolder):
    """The stored flow images of one video.

    Attributes:
        method: How they were measured, or None for a folder with no record, such as ACT's.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path)
        record = _read_record(self.path)
        self.method = record and record.get('method')


def extract_flow(video: VideoSource, folder: Path, method: str, workers: int = 1) -> bool:
    """Store a video's flow, going on from where an earlier run stopped.

    The folder appears only when it is whole. Returns False if it already was.
    """
    record = _ENCODING | {
        'method': method,
        'video': {
            'num_frames': video.num_frames,
            'width': video.width,
            'height': video.height,
            'bytes': video.path.stat().st_size if video.path.is_file() else None,
        },
    }
    if folder.exists():
        if _read_record(folder) != record:
            raise InputError(
                f'{folder}: exists, but is not the {method} flow of {video.path} as it is now; '
                'delete it or choose another output folder'
            )
        return False

    partial = folder.with_name(f'.partial-{folder.name}')
    if partial.exists() and _read_record(partial) != record:
        shutil.rmtree(partial)
    write_whole(partial / RECORD, json.dumps(record, indent=1))
    _write_images(video, partial, method, workers)
    partial.rename(folder)
    return True


def _write_images(video: VideoSource, folder: Path, method: str, workers: int) -> None:
    def path_of(number: int) -> Path:
        return folder / f'{number + 1:05d}.jpg'

    def encoded(pair: tuple) -> bytes:
        return cv2.imencode('.jpg', FlowMeter(method)(*pair)[..., ::-1], _JPEG)[1].tobytes()

    last = video.num_frames - 1
    written = next((number for number in range(last) if not path_of(number).exists()), last)
    start = max(written - 1, 0)  # The last one written may be cut short.
    pairs = pairwise(islice(video.frames(), start, None)) if last else [tuple(video.read([0, 0]))]
    for number, data in enumerate(ordered_map(encoded, pairs, workers), start):
        path_of(number).write_bytes(data)
    path_of(last).write_bytes(data)
