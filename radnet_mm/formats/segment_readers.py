"""Picks the reader for temporal annotations."""

import re
from pathlib import Path

import msgspec
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.activitynet import parse_annotations
from radnet_mm.formats.readers import read_tubes
from radnet_mm.formats.reading import PathLike, decode_json, located, read_bytes, read_part
from radnet_mm.formats.thumos import read_thumos
from radnet_mm.structures import TubeSet
from radnet_mm.structures.segments import SegmentSet, VideoSegments

_HEAD = slice(0, 1 << 16)


def read_segments(path: PathLike, fps: float | None = None) -> SegmentSet:
    """Read a THUMOS14 folder, ActivityNet's or MMAction2's JSON, or the time spans of tubes.

    Args:
        fps: The frame rate of tube annotations that state none.
    """
    with located(path):
        if Path(path).is_dir():
            return read_thumos(Path(path))
        if Path(path).suffix.lower() == '.json':
            entries = decode_json(read_bytes(path), dict[str, msgspec.Raw])
            if not {'format', 'videos'} <= entries.keys():
                return parse_annotations(entries)
        return tube_spans(read_tubes(path), fps)


def holds_segment_results(path: PathLike) -> bool:
    """Whether a result file is ActivityNet's JSON, going by how it starts."""
    with located(path):
        head = read_part(path, _HEAD)
    return b'"radnet-tubes"' not in head and re.search(rb'"results"\s*:\s*\{', head) is not None


def tube_spans(tubes: TubeSet, fps: float | None = None) -> SegmentSet:
    """Each tube's time span as a segment. `fps` serves videos that state no rate."""
    videos = {}
    for name, video in tubes.videos.items():
        rate = video.fps or fps
        if rate is None or not rate > 0:
            raise InputError(f'video {name!r} states no frame rate; give one with the fps option')
        frames = np.array([(tube.start, tube.end) for tube in video.tubes]).reshape(-1, 2)
        labels = np.array([tube.label for tube in video.tubes], np.int64)
        videos[name] = VideoSegments(frames / rate, None, labels, video.num_frames / rate)
    return SegmentSet(tubes.classes, videos, tubes.splits)
