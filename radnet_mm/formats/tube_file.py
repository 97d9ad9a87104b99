"""The tube file: one JSON format for annotations and results."""

from itertools import chain
from typing import Annotated, Any

import msgspec
import numpy as np
import orjson

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FRAMES, MAX_PIXELS, MAX_TUBE_FILE_BYTES
from radnet_mm.formats.reading import (
    PathLike,
    check_names,
    checked_boxes,
    checked_frames,
    decode_json,
    located,
    read_bytes,
)
from radnet_mm.structures import Tube, TubeSet, VideoTubes

FORMAT = 'radnet-tubes'
VERSION = 1

_Frame = Annotated[int, msgspec.Meta(ge=0, le=MAX_FRAMES)]
_Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_PIXELS)]
_MAX_SCORE = float(np.finfo(np.float32).max)


class _Tube(msgspec.Struct):
    label: str
    start: _Frame
    boxes: Annotated[list[tuple[float, float, float, float]], msgspec.Meta(min_length=1)]
    score: Annotated[float, msgspec.Meta(ge=-_MAX_SCORE, le=_MAX_SCORE)] | None = None


class _Video(msgspec.Struct):
    num_frames: _Frame
    tubes: list[_Tube] = []
    width: _Side | None = None
    height: _Side | None = None
    fps: Annotated[float, msgspec.Meta(gt=0, le=1e6)] | None = None
    detections: list[tuple[float, float, float, float, float, float, float]] | None = None


class _Header(msgspec.Struct):
    format: Any = None
    version: Any = None


class _File(_Header, kw_only=True):
    classes: Annotated[list[str], msgspec.Meta(max_length=MAX_CLASSES)]
    # Left as bytes, so that only one video at a time exists as Python numbers.
    videos: dict[str, msgspec.Raw]
    splits: dict[str, list[str]] | None = None


def read_tube_file(path: PathLike) -> TubeSet:
    """Read annotations or results from a tube file."""
    with located(path):
        return parse_tube_file(read_bytes(path, MAX_TUBE_FILE_BYTES))


def parse_tube_file(content: bytes) -> TubeSet:
    try:
        file = decode_json(content, _File)
    except msgspec.ValidationError:
        # Another format, or a later version, is the more useful thing to be told.
        _check_header(decode_json(content, _Header))
        raise
    _check_header(file)
    splits = file.splits or {}
    check_names(file.classes, splits, file.videos)
    labels = {name: label for label, name in enumerate(file.classes)}
    videos = {}
    for name, raw in file.videos.items():
        with located(f'video {name!r}'):
            videos[name] = _build_video(decode_json(raw, _Video), labels)
    return TubeSet(file.classes, videos, splits)


def _check_header(header: _Header) -> None:
    if header.format != FORMAT:
        raise InputError(f'this is not a tube file, which starts with "format": "{FORMAT}"')
    if header.version != VERSION:
        raise InputError(
            f'this is a tube file of version {header.version}; this release reads version {VERSION}'
        )


def _as_array(rows: list[Any], columns: int) -> np.ndarray:
    values = np.fromiter(chain.from_iterable(rows), np.float64, len(rows) * columns)
    return values.reshape(-1, columns)


def _build_video(video: _Video, labels: dict[str, int]) -> VideoTubes:
    boxes = checked_boxes(_as_array([box for tube in video.tubes for box in tube.boxes], 4))
    tubes = []
    offset = 0
    for tube in video.tubes:
        if tube.label not in labels:
            raise InputError(f'a tube has the label {tube.label!r}; add it to "classes"')
        own_boxes = boxes[offset : offset + len(tube.boxes)]
        tubes.append(Tube(labels[tube.label], tube.start, own_boxes, tube.score))
        offset += len(own_boxes)
    detections = None
    if video.detections is not None:
        detections = _as_array(video.detections, 7)
        _check_detections(detections, len(labels))
        detections = detections.astype(np.float32)
    return VideoTubes(video.num_frames, tubes, video.width, video.height, video.fps, detections)


def _check_detections(detections: np.ndarray, num_classes: int) -> None:
    with located('detections'):
        checked_frames(detections[:, 0])
        checked_boxes(detections[:, 3:])
        labels, scores = detections[:, 1], detections[:, 2]
        known = (labels >= 0) & (labels < num_classes) & (np.floor(labels) == labels)
        faulty = ~(known & (np.abs(scores) <= _MAX_SCORE))
        if faulty.any():
            raise InputError(
                f'row {detections[faulty][0].tolist()} must be a frame, a class from 0 to '
                f'{num_classes - 1}, a finite score and a box'
            )


def write_tube_file(tube_set: TubeSet, path: PathLike) -> None:
    """Write annotations or results. Reading the file gives back the same float32 values."""
    header: dict[str, Any] = {'format': FORMAT, 'version': VERSION}
    header['classes'] = list(tube_set.classes)
    if tube_set.splits:
        header['splits'] = tube_set.splits
    with located(path), atomic_output(path) as partial, partial.open('wb') as file:
        file.write(orjson.dumps(header)[:-1] + b',"videos":{')
        for index, (name, video) in enumerate(tube_set.videos.items()):
            file.write((b',\n' if index else b'\n') + orjson.dumps(name) + b':')
            with located(f'video {name!r}'):
                file.write(encode_video(video, tube_set.classes))
        file.write(b'\n}}\n')


def _encode_rows(rows: np.ndarray) -> orjson.Fragment:
    text = orjson.dumps(np.ascontiguousarray(rows, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    if b'n' in text:
        raise InputError('a box or a score is not a finite number')
    # Frames and classes stay integers for other programs.
    return orjson.Fragment(text.replace(b'.0,', b',').replace(b'.0]', b']'))


def encode_video(video: VideoTubes, classes: list[str]) -> bytes:
    """One entry of a tube file's "videos"."""
    entry: dict[str, Any] = {'num_frames': int(video.num_frames)}
    if video.width and video.height:
        entry.update(width=int(video.width), height=int(video.height))
    if video.fps:
        entry['fps'] = float(video.fps)
    entry['tubes'] = [
        {
            'label': classes[tube.label],
            'start': int(tube.start),
            **({} if tube.score is None else {'score': float(tube.score)}),
            'boxes': _encode_rows(tube.boxes),
        }
        for tube in video.tubes
    ]
    if video.detections is not None:
        entry['detections'] = _encode_rows(video.detections)
    return orjson.dumps(entry)
