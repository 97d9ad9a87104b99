"""Flow images on disk: a folder of JPEGs for each video, as ACT publishes them."""

import json
import os
import shutil
from itertools import islice, pairwise
from pathlib import Path

import cv2

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file, path_inside
from radnet_mm.video.batch import Batch, Job
from radnet_mm.video.flow import (
    DEFAULT_METHOD,
    LEVELS_PER_PIXEL,
    MEASURED_SIDE,
    ZERO_LEVEL,
    FlowMeter,
    checked_method,
)
from radnet_mm.video.folder import FrameFolder
from radnet_mm.video.parallel import ordered_map
from radnet_mm.video.provenance import Provenance, fingerprint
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
_JPEG_ERROR_LEVELS = 1.5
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
        self._record = _read_record(self.path) or {}
        self.method = self._record.get('method')

    def is_of(self, video: VideoSource) -> bool:
        """Whether this is the flow of the video as it is now, as far as its record tells."""
        facts = _facts(video)
        if self._record.get('video', facts) != facts:
            return False
        if 'content' not in self._record:
            return True
        known = Provenance.read(Provenance.place(self.path))
        now = fingerprint(video.path, known.source if known else None)
        return now.content == self._record['content']


def _facts(video: VideoSource) -> dict:
    return {
        'num_frames': video.num_frames,
        'width': video.width,
        'height': video.height,
        'bytes': video.path.stat().st_size if video.path.is_file() else None,
    }


def extract_flow(batch: Batch, out: Path, method: str = DEFAULT_METHOD) -> None:
    """Store each video's flow in a folder under `out`, which appears only when it is whole."""
    settings = _ENCODING | {'method': checked_method(method)}

    def output(name: str) -> Path:
        return path_inside(out, name, '')

    def extract(name: str, video: VideoSource) -> None:
        folder = output(name)
        # Not even `overwrite` deletes a whole folder of something else.
        if folder.exists() and (
            not _read_record(folder) or any(map(Path.is_dir, folder.glob('[!.]*')))
        ):
            raise InputError(
                f'{folder} holds more than stored flow; move it, or choose another --out'
            )
        record = settings | {'video': _facts(video), 'content': fingerprint(video.path).content}
        partial, old = (folder.with_name(f'.{kind}-{folder.name}') for kind in ('partial', 'old'))
        if partial.exists() and _read_record(partial) != record:
            shutil.rmtree(partial)
        with atomic_file(partial / RECORD) as path:
            path.write_text(json.dumps(record, indent=1))
        _write_images(video, partial, method, batch.threads)
        if folder.exists():
            shutil.rmtree(old, ignore_errors=True)
            folder.rename(old)
        partial.rename(folder)
        shutil.rmtree(old, ignore_errors=True)

    def adopt(name: str, video: VideoSource) -> bool:
        """Version 0.1 recorded only the video's sizes, so an image is measured again to tell."""
        if not (output(name) / RECORD).is_file():
            return False
        flow, middle = FlowFolder(output(name)), (video.num_frames - 1) // 2
        if flow.method != method or flow.num_frames != video.num_frames or not flow.is_of(video):
            return False
        pair = video.read([middle, min(middle + 1, video.num_frames - 1)])
        stored = flow.read([middle])[0].astype(int)
        return abs(stored - FlowMeter(method)(*pair)).mean() < _JPEG_ERROR_LEVELS

    batch.run(Job('Extracting flow', extract, settings, output=output, adopt=adopt))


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
