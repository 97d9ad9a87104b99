"""Picks the reader for temporal annotations and results."""

import re
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.activitynet import parse_annotations, read_results
from radnet_mm.formats.notes import taking_notes
from radnet_mm.formats.readers import read_tubes
from radnet_mm.formats.reading import PathLike, decode_json, located, read_bytes, read_part
from radnet_mm.formats.thumos import annotation_files, read_thumos, read_thumos_results
from radnet_mm.structures import TubeSet
from radnet_mm.structures.segments import SegmentSet, VideoSegments

_HEAD = slice(0, 1 << 16)
_TEXT_SUFFIXES = ('.txt', '.csv', '.tsv')
_JSON_KEY = re.compile(rb'"(results|database)"\s*:\s*\{|"segment"\s*:\s*\[')
_TEXT_ROW = re.compile(rb'^(?![-.\d]+[\s,;])[^\s,;]+([ \t,;]+[-+.\deE]+){2,4}\s*$', re.MULTILINE)


def holds_segments(path: PathLike) -> bool:
    """Whether this is THUMOS14's text or ActivityNet's JSON, going by its name or how it starts."""
    with located(path):
        if annotation_files(Path(path)):
            return True
        head = b'' if Path(path).is_dir() else read_part(path, _HEAD)
    sign = _TEXT_ROW if Path(path).suffix.lower() in _TEXT_SUFFIXES else _JSON_KEY
    return b'"radnet-tubes"' not in head and sign.search(head) is not None


def read_segments(path: PathLike, fps: float | None = None) -> SegmentSet:
    """Read THUMOS14's text, ActivityNet's or MMAction2's JSON, or the time spans of tubes.

    Args:
        fps: The frame rate of tube annotations that state none.
    """
    return read_with_ambiguous(path, fps)[0]


def read_with_ambiguous(
    path: PathLike, fps: float | None = None
) -> tuple[SegmentSet, dict[str, np.ndarray]]:
    """As `read_segments`, with each video's (N, 2) times labelled `Ambiguous`."""
    with taking_notes(), located(path):
        labelled = read_annotations(Path(path), fps)
    is_action = np.array([name.casefold() != 'ambiguous' for name in labelled.classes], bool)
    videos, ambiguous = {}, {}
    for name, video in labelled.videos.items():
        actions = video.take(is_action[video.labels])
        videos[name] = replace(actions, labels=(is_action.cumsum() - 1)[actions.labels])
        ambiguous[name] = video.times[~is_action[video.labels]]
    classes = [name for name, kept in zip(labelled.classes, is_action) if kept]
    return SegmentSet(classes, videos, labelled.splits), ambiguous


def read_annotations(path: Path, fps: float | None) -> SegmentSet:
    """As `read_segments`, with `Ambiguous` as a class like any other."""
    if path.is_dir() or annotation_files(path):
        return read_thumos(path)
    if path.suffix.lower() == '.json':
        entries = decode_json(read_bytes(path), dict[str, msgspec.Raw])
        if not {'format', 'videos'} <= entries.keys():
            return parse_annotations(entries)
    elif holds_segments(path):
        raise InputError(
            'give the annotations first. In text they are rows of video, start and end, in a file '
            'for each class that is named CLASS_test.txt, CLASS_val.txt or CLASS_train.txt'
        )
    return tube_spans(read_tubes(path), fps)


def read_segment_results(path: PathLike, annotations: PathLike, classes: list[str]) -> SegmentSet:
    """Read ActivityNet's JSON, or THUMOS14's text, whose numbers stand for annotated `classes`."""
    if Path(path).suffix.lower() in _TEXT_SUFFIXES:
        return read_thumos_results(Path(path), Path(annotations), classes)
    if not holds_segments(path):
        raise InputError(
            f"{path}: temporal segments are scored from ActivityNet's JSON or THUMOS14's text, as "
            '`propose` writes. Tubes need annotations with boxes.'
        )
    return read_results(path)


def tube_spans(tubes: TubeSet, fps: float | None = None) -> SegmentSet:
    """Each tube's time span as a segment. `fps` serves videos that state no times."""
    videos = {}
    for name, video in tubes.videos.items():
        if video.seconds(0) is None:
            if fps is None or not fps > 0:
                raise InputError(
                    f'video {name!r} states no frame rate; give one with the fps option'
                )
            video = replace(video, fps=fps)
        times = np.array(
            [[video.seconds(tube.start), video.seconds(tube.end)] for tube in video.tubes]
        )
        labels = np.array([tube.label for tube in video.tubes], np.int64)
        duration = video.seconds(video.num_frames)
        videos[name] = VideoSegments(times.reshape(-1, 2), None, labels, duration)
    return SegmentSet(tubes.classes, videos, tubes.splits)
