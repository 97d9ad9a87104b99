"""ActivityNet's JSON for annotations and results, and MMAction2's flat form of it."""

from collections import defaultdict
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from radnet_mm import __version__
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output, write_whole
from radnet_mm.formats.limits import MAX_TUBE_FILE_BYTES
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import PathLike, decode_json, located, read_bytes, record
from radnet_mm.structures.segments import UNNAMED, SegmentSet, VideoSegments

MAX_SECONDS = 10_000_000

_Time = Annotated[float, msgspec.Meta(ge=-MAX_SECONDS, le=MAX_SECONDS)]
_Duration = Annotated[float, msgspec.Meta(ge=0, le=MAX_SECONDS)]


class _Segment(msgspec.Struct):
    segment: tuple[_Time, _Time]

    def __post_init__(self) -> None:
        if self.segment[1] < self.segment[0]:
            raise ValueError(f'segment {list(self.segment)} ends before it starts')


class _Action(_Segment):
    label: str | int = UNNAMED


class _Video(msgspec.Struct):
    annotations: list[msgspec.Raw]
    subset: str | None = None
    duration: _Duration | None = None
    duration_second: _Duration | None = None


class _Result(_Segment):
    score: Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
    label: str | int | None = None


class _Results(msgspec.Struct):
    # Left as bytes, so that only one video at a time exists as Python numbers.
    results: dict[str, msgspec.Raw]


def parse_annotations(entries: dict[str, msgspec.Raw]) -> SegmentSet:
    """Read the top-level entries of either form. Subsets become splits."""
    if 'database' in entries:
        entries = decode_json(entries['database'], dict[str, msgspec.Raw])
    elif 'results' in entries:
        raise InputError('this holds results; give the annotations first')
    videos, actions, splits = {}, defaultdict(list), defaultdict(list)
    for name, raw in entries.items():
        with record(f'video {name!r}'):
            videos[name] = video = decode_json(raw, _Video)
            for index, entry in enumerate(video.annotations):
                with record(f'annotations[{index}]'):
                    actions[name].append(decode_json(entry, _Action))
    if not videos:
        raise InputError('no video has a list of "annotations", as in ActivityNet\'s JSON')
    named: dict[str, list] = {
        name: [(*each.segment, str(each.label)) for each in actions[name]] for name in videos
    }
    labels = SegmentSet.of_named(named, {})
    segments = {}
    for name, video in videos.items():
        duration = video.duration or video.duration_second or None
        segments[name] = replace(labels.videos[name], duration=duration)
        if video.subset:
            splits[video.subset].append(name)
    if splits and (unplaced := [repr(name) for name, video in videos.items() if not video.subset]):
        note('Videos with no subset are in no split', *unplaced)
    return SegmentSet(labels.classes, segments, dict(splits))


def read_results(path: PathLike) -> SegmentSet:
    """Read proposals or, if every segment has a label, temporal detections."""
    numbers: dict[str, int] = {}
    videos = {}
    with located(path):
        file = decode_json(read_bytes(path, MAX_TUBE_FILE_BYTES), _Results)
        for name, raw in file.results.items():
            with located(f'video {name!r}'):
                found = decode_json(raw, list[_Result])
            labels = [
                numbers.setdefault(str(each.label), len(numbers))
                for each in found
                if each.label is not None
            ]
            scores = np.array([each.score for each in found], np.float64)
            known = np.array(labels, np.int64) if len(labels) == len(found) else None
            videos[name] = VideoSegments(_times(found), scores, known)
        unlabelled = [name for name, video in videos.items() if video.labels is None]
        if numbers and unlabelled:
            raise InputError(f'video {unlabelled[0]!r}: a segment has no label, although others do')
    return SegmentSet(list(numbers), videos)


def write_annotations(labels: SegmentSet, path: PathLike) -> None:
    """Write ActivityNet's annotations, with a line for each video."""
    subsets = {name: split for split, names in labels.splits.items() for name in names}
    lines = []
    for name, video in labels.videos.items():
        actions = [{'segment': each[:2], 'label': each[2]} for each in labels.named(name)]
        entry = {'subset': subsets.get(name), 'duration': video.duration, 'annotations': actions}
        lines.append(msgspec.json.encode({name: entry})[1:-1])
    with located(path):
        write_whole(path, b'{"database":{\n' + b',\n'.join(lines) + b'\n}}\n')


def write_results(results: SegmentSet, path: PathLike) -> None:
    """Write proposals or detections. Reading the file gives back the same values."""
    header = {'version': f'radnet_mm {__version__}', 'external_data': {}}
    with located(path), atomic_output(path) as partial, partial.open('wb') as file:
        file.write(msgspec.json.encode(header)[:-1] + b',"results":{')
        for index, (name, video) in enumerate(results.videos.items()):
            scores = np.ones(len(video)) if video.scores is None else video.scores
            rows = [
                {'segment': times, 'score': score}
                for times, score in zip(video.times.tolist(), scores.tolist())
            ]
            for row, label in zip(rows, () if video.labels is None else video.labels):
                row['label'] = results.classes[label]
            file.write((b',\n' if index else b'\n') + msgspec.json.encode({name: rows})[1:-1])
        file.write(b'\n}}\n')


def _times(entries: list[_Result]) -> np.ndarray:
    return np.array([each.segment for each in entries], np.float64).reshape(-1, 2)
