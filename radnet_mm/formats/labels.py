"""Reading and writing labels of any format in the table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from tqdm import tqdm

from radnet_mm.errors import InputError, one_of
from radnet_mm.formats.class_names import IGNORE_CLASS, name_classes_from
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FPS, MAX_PIXELS
from radnet_mm.formats.notes import Notes, note, taking_notes
from radnet_mm.formats.reading import PathLike, checked_count
from radnet_mm.formats.splits import with_named_splits
from radnet_mm.formats.table import FORMATS, READABLE, detect_format, format_to_write
from radnet_mm.formats.tracks import join_tubes
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.structures.combining import merge

_FLAGS = {
    'name': '--name',
    'action_attributes': '--action-attribute',
    'time_offset': '--time-offset',
}


def read_labels(
    *paths: PathLike,
    videos: PathLike | None = None,
    format: str | None = None,
    name: str | None = None,
    size: tuple[int, int] | None = None,
    fps: float | None = None,
    class_file: PathLike | None = None,
    action_attributes: Sequence[str] = (),
    time_offset: float = 0.0,
    assume_lengths: bool = True,
) -> TubeSet:
    """Read and merge label files or folders of any supported format.

    Bad records are skipped. They, and all else that was left out or assumed, are logged at the end.

    Args:
        videos: The folder that gives the videos' names, lengths, sizes and times.
        format: One of `table.FORMATS`; by default it is told from each file.
        name: The video of one CVAT task or job, or one MOT file.
        size, fps: (width, height) in pixels and the rate of videos that do not give theirs.
        class_file: Names for numbered classes.
        action_attributes: The CVAT attributes or Label Studio controls that hold the action.
        time_offset: The seconds in AVA's rows at which the videos begin.
        assume_lengths: Whether a video of unknown length ends with its last box. If not, it has
            length 0, and one at hand has its own whatever the labels say.

    Example:
        >>> read_labels('export.xml', videos='videos').classes
        ['wave', 'sit']
    """
    from radnet_mm.formats.video_catalog import VideoCatalog  # It loads FFmpeg and OpenCV.

    for holds, rule in [
        (not name or len(paths) == 1, '--name is for one input'),
        (fps is None or 0 < fps <= MAX_FPS, '--fps must be positive'),
        (all(0 < side <= MAX_PIXELS for side in size or ()), '--size is in pixels, from 1'),
    ]:
        if not holds:
            raise InputError(rule)
    catalog = VideoCatalog(Path(videos) if videos else None, size, fps)
    options = dict(
        catalog=catalog,
        format=format,
        name=name,
        keep_numbers=bool(class_file),
        action_attributes=action_attributes,
        time_offset=time_offset,
    )
    with taking_notes() as notes:
        labels = _merged([_read(Path(path), format, options, notes) for path in paths])
        if class_file:
            labels = name_classes_from(labels, class_file, first=int(format != 'multisports'))
        if ignored := [each for each in labels.classes if each.casefold() == IGNORE_CLASS]:
            from radnet_mm.geometry.ignoring import ignore_classes  # It loads Numba.

            note(f'The class {IGNORE_CLASS!r} marks ignored people')
            labels = ignore_classes(labels, ignored)
        if unnamed := [each for each in labels.classes if re.fullmatch(r'class \d+', each)]:
            note('Classes have only a number; --classes names them', *map(repr, unnamed))
        checked_count(len(labels.classes), 'the number of classes', MAX_CLASSES)
        completed = {}
        for key, video in tqdm(labels.videos.items(), 'Checking videos', delay=2, disable=None):
            if videos and key not in catalog.paths:
                note(f'Videos were not found in {videos}', repr(key))
            if (video.length_assumed or not assume_lengths) and catalog.facts(key).num_frames:
                video = replace(video, num_frames=0, times=None, length_assumed=False)
            video = catalog.complete(key, video)
            if assume_lengths and not video.num_frames:
                note('Videos of unknown length end with their last box; give --videos', repr(key))
                video = replace(video, num_frames=_end_of_boxes(video), length_assumed=True)
            completed[key] = video
        if videos and (unlabelled := [key for key in catalog.paths if key not in completed]):
            note(f'Videos in {videos} have no labels, and were left out', *map(repr, unlabelled))
    return replace(labels, videos=completed)


def write_labels(
    tube_set: TubeSet,
    path: PathLike,
    format: str | None = None,
    keyframe_step: int = 1,
    annotation_file: PathLike | None = None,
) -> None:
    """Write any of `table.WRITABLE`.

    Args:
        format: By default, that of the path's extension.
        keyframe_step: For CVAT, every how many boxes one is a keyframe.
        annotation_file: For MultiSports, the labels that number its videos and classes.
    """
    options = dict(keyframe_step=keyframe_step, annotation_file=annotation_file)
    target = FORMATS[format_to_write(Path(path), format)]
    write = target.write
    assert write is not None
    with taking_notes():
        if not target.holds_ignored and any(video.ignored for video in tube_set.videos.values()):
            note('Ignored people were left out, as this format cannot mark them')
        write(tube_set, Path(path), options=options)


def _read(path: Path, format: str | None, options: dict[str, Any], notes: Notes) -> TubeSet:
    read = FORMATS[one_of(READABLE, format, 'the format') if format else detect_format(path)].read
    assert read is not None
    for option, flag in _FLAGS.items():
        if options[option] and option not in read.options:
            note(f'{flag} has no effect on this format', str(path))
    notes.first_fault = None
    labels = read(path, options=options)
    if notes.first_fault and not any(map(_end_of_boxes, labels.videos.values())):
        raise InputError(notes.first_fault)
    return with_named_splits(labels, path)


def _end_of_boxes(video: VideoTubes) -> int:
    last = -1 if video.detections is None else int(video.detections[:, 0].max(initial=-1))
    return max([last + 1, *(tube.end for tube in video.everyone)])


def _letters(name: str) -> str:
    return re.sub(r'[\W_]', '', normalize('NFKC', name).casefold())


def _merged(parts: list[TubeSet]) -> TubeSet:
    labels = merge(parts, join_tubes)
    mentions = Counter(name for part in parts for name in part.videos)
    spellings = Counter(map(_letters, labels.classes))
    tested = set(labels.splits.get('test1', ()))
    for remark, names in {
        'Tubes that several inputs give to one video were joined where they agree': [
            name for name, count in mentions.items() if count > 1
        ],
        'Classes that are spelled alike stay separate': [
            name for name in labels.classes if spellings[_letters(name)] > 1
        ],
        'Videos are in both train1 and test1': [
            name for name in labels.splits.get('train1', ()) if name in tested
        ],
    }.items():
        if names:
            note(remark, *map(repr, names))
    return labels
