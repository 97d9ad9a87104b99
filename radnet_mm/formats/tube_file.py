"""The tube file: one JSON format for annotations and results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import orjson  # Writes float32 arrays 2.6 times as fast as msgspec, which reads twice as fast.

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.formats.limits import (
    MAX_CLASSES,
    MAX_FPS,
    MAX_FRAMES,
    MAX_ID,
    MAX_PIXELS,
    MAX_TUBE_FILE_BYTES,
)
from radnet_mm.formats.reading import (
    PathLike,
    check_names,
    check_size,
    checked_boxes,
    checked_frames,
    decode_json,
    located,
    read_bytes,
    read_part,
)
from radnet_mm.structures import IGNORED, Tube, TubeSet, VideoTubes

FORMAT = 'radnet-tubes'
VERSION = 1

_OPENING, _CLOSING = b',"videos":{', b'}}\n'
_MAX_HEADER_BYTES = 1 << 24

_Frame = Annotated[int, msgspec.Meta(ge=0, le=MAX_FRAMES)]
_Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_PIXELS)]
_MAX_SCORE = float(np.finfo(np.float32).max)


class _Tube(msgspec.Struct):
    start: _Frame
    boxes: Annotated[list[tuple[float, float, float, float]], msgspec.Meta(min_length=1)]
    score: Annotated[float, msgspec.Meta(ge=-_MAX_SCORE, le=_MAX_SCORE)] | None = None
    label: str | None = None
    actor: Annotated[int, msgspec.Meta(ge=-MAX_ID, le=MAX_ID)] | None = None
    ignore: bool = False


class _Video(msgspec.Struct):
    num_frames: _Frame
    tubes: list[_Tube] = []
    width: _Side | None = None
    height: _Side | None = None
    fps: Annotated[float, msgspec.Meta(gt=0, le=MAX_FPS)] | None = None
    detections: list[tuple[float, float, float, float, float, float, float]] | None = None
    times: list[float] | None = None
    length_assumed: bool = False
    model_labelled: bool = False


class _Header(msgspec.Struct):
    format: Any = None
    version: Any = None


class _File(_Header, kw_only=True):
    classes: Annotated[list[str], msgspec.Meta(max_length=MAX_CLASSES)]
    # Left as bytes, so that only one video at a time exists as Python numbers.
    videos: dict[str, msgspec.Raw]
    splits: dict[str, list[str]] | None = None
    threshold: float | None = None


class _StoredVideos(Mapping[str, VideoTubes]):
    """Decodes a video each time it is asked for, from its bytes or from its place in the file."""

    def __init__(
        self, path: PathLike, entries: Mapping[str, msgspec.Raw | slice], classes: list[str]
    ) -> None:
        self._path = path
        self._entries = entries
        self._labels = {name: label for label, name in enumerate(classes)}

    def __getitem__(self, name: str) -> VideoTubes:
        entry = self._entries[name]
        with located(f'{self._path}: video {name!r}'):
            content = read_part(self._path, entry) if isinstance(entry, slice) else entry
            return _build_video(decode_json(content, _Video), self._labels)

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def open_tube_file(path: PathLike) -> TubeSet:
    """Open a tube file. Each video is decoded on use, so all need not fit in memory at once."""
    with located(path):
        check_size(Path(path).stat().st_size, MAX_TUBE_FILE_BYTES)
        header, places = _index_lines(path)
        file = _parse_outline(header or read_bytes(path, MAX_TUBE_FILE_BYTES))
        entries: Mapping[str, msgspec.Raw | slice] = places if header else file.videos
        splits = file.splits or {}
        check_names(file.classes, splits, entries)
    return TubeSet(file.classes, _StoredVideos(path, entries, file.classes), splits, file.threshold)


def _index_lines(path: PathLike) -> tuple[bytes, dict[str, slice]]:
    """If the file has a line for each video, as written here: the rest of it, and their places."""
    places: dict[str, slice] = {}
    with Path(path).open('rb', buffering=1 << 20) as file:
        header = file.readline(_MAX_HEADER_BYTES)
        if not (header.startswith(b'{"format":') and header.endswith(_OPENING + b'\n')):
            return b'', {}
        for line in file:
            if line == _CLOSING and not file.read(1):
                return header + _CLOSING, places
            pair = line.removesuffix(b',\n').rstrip(b'\n')
            try:
                ((name, raw),) = decode_json(b'{%b}' % pair, dict[str, msgspec.Raw]).items()
            except (ValueError, msgspec.DecodeError):
                break
            if not pair.endswith(b'}'):
                break
            stop = file.tell() - len(line) + len(pair)
            places[name] = slice(stop - len(raw), stop)
    return b'', {}


def _parse_outline(content: bytes) -> _File:
    try:
        file = decode_json(content, _File)
    except msgspec.ValidationError:
        # Another format, or a later version, is the more useful thing to be told.
        header = decode_json(content, _Header | list[msgspec.Raw])
        _check_header(header if isinstance(header, _Header) else _Header())
        raise
    _check_header(file)
    return file


def _check_header(header: _Header) -> None:
    if header.format != FORMAT:
        raise InputError(
            f'this is not a tube file, which has "format": "{FORMAT}"; '
            '`radnet-mm convert` makes one from other labels'
        )
    if header.version not in (VERSION, str(VERSION)):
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
        own_boxes = boxes[offset : offset + len(tube.boxes)]
        score = None if tube.ignore else tube.score
        tubes.append(Tube(_label_of(tube, labels), tube.start, own_boxes, score, tube.actor))
        offset += len(own_boxes)
    detections = None
    if video.detections is not None:
        detections = _as_array(video.detections, 7)
        _check_detections(detections, len(labels))
        detections = detections.astype(np.float32)
    times = None if video.times is None else np.array(video.times)
    if times is not None and (len(times) != video.num_frames + 1 or (np.diff(times) < 0).any()):
        raise InputError(f'"times" must be {video.num_frames + 1} rising seconds, the end included')
    facts = video.width, video.height, video.fps, detections, times, video.length_assumed
    empty = VideoTubes(video.num_frames, [], *facts, model_labelled=video.model_labelled)
    return empty.with_everyone(tubes)


def _label_of(tube: _Tube, labels: dict[str, int]) -> int:
    if tube.ignore:
        return IGNORED
    if tube.label is None:
        raise InputError('a tube has no "label"; give it one, or "ignore": true')
    if tube.label not in labels:
        raise InputError(f'a tube has the label {tube.label!r}; add it to "classes"')
    return labels[tube.label]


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
    lines = (encode_video(name, video, tube_set.classes) for name, video in tube_set.videos.items())
    write_encoded_videos(lines, tube_set.classes, tube_set.splits, path, tube_set.threshold)


def write_encoded_videos(
    lines: Iterable[bytes],
    classes: Sequence[str],
    splits: dict[str, list[str]],
    path: PathLike,
    threshold: float | None = None,
) -> None:
    """Write a tube file from what `encode_video` gave."""
    header: dict[str, Any] = {'format': FORMAT, 'version': VERSION, 'classes': list(classes)}
    if splits:
        header['splits'] = splits
    if threshold is not None:
        header['threshold'] = float(threshold)
    with located(path), atomic_output(path) as partial, partial.open('wb') as file:
        file.write(orjson.dumps(header)[:-1] + _OPENING)
        for index, line in enumerate(lines):
            file.writelines([b',\n' if index else b'\n', line])
        file.write(b'\n' + _CLOSING)


def _encode_rows(rows: np.ndarray) -> bytes:
    text = orjson.dumps(np.ascontiguousarray(rows, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    if b'n' in text:
        raise InputError('a box or a score is not a finite number')
    return text


def encode_video(name: str, video: VideoTubes, classes: Sequence[str]) -> bytes:
    """One line of a tube file's "videos"."""
    with located(f'video {name!r}'):
        # A name from the file system may not be text at all; encode() says so.
        key = orjson.dumps(name.encode().decode())
        return key + b':' + orjson.dumps(_video_entry(video, classes))


def _video_entry(video: VideoTubes, classes: Sequence[str]) -> dict[str, Any]:
    entry: dict[str, Any] = {'num_frames': int(video.num_frames)}
    if video.width and video.height:
        entry.update(width=int(video.width), height=int(video.height))
    if video.fps:
        entry['fps'] = float(video.fps)
    if video.length_assumed:
        entry['length_assumed'] = True
    if video.model_labelled:
        entry['model_labelled'] = True
    if video.times is not None:
        entry['times'] = video.times.round(6).tolist()
    entry['tubes'] = [
        {
            **({'ignore': True} if tube.ignore else {'label': classes[tube.label]}),
            'start': int(tube.start),
            **({} if tube.score is None else {'score': float(tube.score)}),
            **({} if tube.actor is None else {'actor': int(tube.actor)}),
            'boxes': orjson.Fragment(_encode_rows(tube.boxes)),
        }
        for tube in video.everyone
    ]
    if video.detections is not None:
        # Frames and classes stay integers for other programs.
        entry['detections'] = orjson.Fragment(_encode_rows(video.detections).replace(b'.0,', b','))
    return entry
