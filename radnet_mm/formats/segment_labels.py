"""Temporal labels of any format, matched to the user's videos, merged and split."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FPS
from radnet_mm.formats.notes import note, taking_notes
from radnet_mm.formats.reading import PathLike, checked_count, located, read_bytes, read_part
from radnet_mm.formats.segment_readers import read_annotations
from radnet_mm.formats.segment_sheet import is_sheet, read_sheet
from radnet_mm.formats.splits import split_labels, split_named, with_named_splits
from radnet_mm.formats.text_tables import read_rows
from radnet_mm.formats.thumos import annotation_files
from radnet_mm.formats.timelines import read_timelines
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures.combining import drop_classes
from radnet_mm.structures.segments import NamedSegment, SegmentSet

_HEAD = slice(0, 1 << 16)


def segment_format(path: Path) -> str | None:
    """'sheet', 'timelines' or 'published' (ActivityNet's or THUMOS14's); None for other labels."""
    suffix = path.suffix.lower()
    with located(path):
        if path.is_dir():
            return 'published' if any(map(is_sheet, list(annotation_files(path))[:5])) else None
        if suffix in ('.txt', '.csv', '.tsv') and is_sheet(path):
            has_labels = any(len(cells) > 3 for _, cells in read_rows(path))
            return 'published' if annotation_files(path) and not has_labels else 'sheet'
        if suffix == '.json' and b'"radnet-tubes"' not in read_part(path, _HEAD):
            content = read_bytes(path)
            if re.search(rb'"segment"\s*:\s*\[', content):
                return 'published'
            has_times = re.search(rb'"timelinelabels"|"original_length"', content)
            return 'timelines' if has_times and b'"videorectangle"' not in content else None
    return None


def read_segment_labels(
    *paths: PathLike,
    videos: PathLike | None = None,
    fps: float | None = None,
    dropped: Collection[str] = (),
) -> SegmentSet:
    """Read and merge temporal labels. Whatever is left out or assumed is logged at the end.

    Args:
        videos: The folder that gives the videos' names and durations.
        fps: Label Studio's `frameRate`; for other labels, the rate of videos that have none.
        dropped: Classes to leave out.

    Example:
        >>> read_segment_labels('labels.csv', videos='videos').classes
        ['dive', 'serve']
    """
    if fps is not None and not 0 < fps <= MAX_FPS:
        raise InputError('--fps must be positive')
    kinds = {path: segment_format(path) for path in map(Path, paths)}
    video_fps = None if 'timelines' in kinds.values() else fps
    catalog = VideoCatalog(Path(videos) if videos else None, None, video_fps)
    segments: dict[str, list[NamedSegment]] = {}
    durations: dict[str, float | None] = {}
    subsets: dict[str, str] = {}
    with taking_notes():
        parts = {path: _read(path, kind, catalog, fps) for path, kind in kinds.items()}
        for path, part in parts.items():
            names = {each: catalog.find(each, f'v_{each}') or each for each in part.videos}
            for given, name in names.items():
                segments.setdefault(name, []).extend(part.named(given))
                durations[name] = catalog.duration(name) or part.videos[given].duration
            for split, members in with_named_splits(part.as_tubes(), path).splits.items():
                for name in map(names.__getitem__, members):
                    if subsets.setdefault(name, chosen := split_named(split) or split) != chosen:
                        raise InputError(f'{path}: {name!r} is in {subsets[name]} and in {chosen}')
        for name, own in segments.items():
            if len(set(own)) < len(own):
                note('Segments that were given twice are kept once', repr(name))
            segments[name] = sorted({each for each in own if each[2] not in dropped})
            if videos and name not in catalog.paths:
                note(f'Videos were not found in {videos}', repr(name))
        if unlabelled := [name for name in catalog.paths if name not in segments]:
            note(f'Videos in {videos} have no labels, and were left out', *map(repr, unlabelled))
        classes = sorted({name for part in parts.values() for name in part.classes})
        checked_count(len(classes), 'the number of classes', MAX_CLASSES)
        drop_classes(SegmentSet(classes, {}).as_tubes(), dropped)  # It refuses unknown ones.
        if not any(segments.values()):
            raise InputError(f'{paths[0]}: no segment is left')
    splits: dict[str, list[str]] = {}
    for name, split in subsets.items():
        splits.setdefault(split, []).append(name)
    merged = SegmentSet.of_named(segments, splits)
    timed = {name: replace(each, duration=durations[name]) for name, each in merged.videos.items()}
    return replace(merged, videos=timed)


def split_segments(
    labels: SegmentSet, test_share: float | None = None, seed: int = 0, out: PathLike | None = None
) -> SegmentSet:
    """As `split_labels` does for tubes."""
    return replace(labels, splits=split_labels(labels.as_tubes(), test_share, seed, out).splits)


def _read(path: Path, kind: str | None, catalog: VideoCatalog, fps: float | None) -> SegmentSet:
    if kind == 'sheet':
        return read_sheet(path, catalog)
    if kind == 'timelines':
        return read_timelines(path, catalog, fps)
    if kind is None:
        raise InputError(f'{path} holds no temporal labels; convert segments and boxes separately')
    with located(path):
        return read_annotations(path, fps)
