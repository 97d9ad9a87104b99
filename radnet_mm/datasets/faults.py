"""Everything that is wrong or odd in a data set's labels and videos."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from radnet_mm.datasets.clips import has_multi_label, on_video
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.structures.splitting import source_of
from radnet_mm.video import VideoSource

# Labelling tools round, and ACT's pixels count from 1.
_OVERHANG = 2
# More than this change of shape is not what re-encoding does.
_MAX_ASPECT_CHANGE = 1.4
# Labels from a smaller copy keep to a corner: half of each side, or for 720p on 1080p two thirds.
# The actors of a few videos may keep to the larger corner by chance.
_CORNER, _LARGE_CORNER, _NEAR_EDGE, _MANY_VIDEOS = 0.51, 0.68, 0.1, 5
_NOTES_SHOWN = 5


class Finding(NamedTuple):
    """One instance of a `kind`. A fault spoils training or scores; anything else is a note.

    The way out is a sentence in `fix`, or the config's dotted `settings`.
    """

    kind: str
    where: str
    is_fault: bool = True
    fix: str | None = None
    settings: Mapping[str, Any] | None = None


def findings_text(findings: Iterable[Finding], all_notes: bool = False) -> str:
    """The notes and then the faults, by kind, each kind with its way out."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.is_fault, finding.kind].append(finding)
    lines = []
    for (is_fault, kind), group in sorted(groups.items()):
        places = [finding.where for finding in group]
        shown = places if is_fault or all_notes else places[:_NOTES_SHOWN]
        lines += [f'\n{"Fault" if is_fault else "Note"}: {kind} ({len(places)})']
        lines += [f'  {place}' for place in shown]
        if len(shown) < len(places):
            lines.append(f'  and {len(places) - len(shown)} more (check_dataset --all lists them)')
        if group[0].fix:
            lines.append(f'  {group[0].fix}')
        if settings := group[0].settings:
            options = (f'{key}={value}'.replace(' ', '') for key, value in settings.items())
            lines.append(f'  Use: --cfg-options {shlex.join(options)}')
    return '\n'.join(lines)


def _box_findings(tube: Tube, size: np.ndarray | None, where: str) -> Iterator[Finding]:
    low, high = tube.boxes[:, :2], tube.boxes[:, 2:]
    checks = [('Boxes with no area, or with swapped corners', ~(high > low).all(axis=1), True)]
    if size is not None:
        outside = ((low >= size) | (high <= 0)).any(axis=1)
        beyond = ((low < -_OVERHANG) | (high > size + _OVERHANG)).any(axis=1) & ~outside
        checks.append(('Boxes wholly outside the frame', outside, True))
        checks.append(('Boxes that reach beyond the frame, and are clipped to it', beyond, False))
    for kind, is_bad, is_fault in checks:
        if is_bad.any():
            first = int(is_bad.argmax())
            box = ', '.join(f'{value:g}' for value in tube.boxes[first])
            more = f', and {is_bad.sum() - 1} more' if is_bad.sum() > 1 else ''
            yield Finding(kind, f'{where}: ({box}) on frame {tube.start + first}{more}', is_fault)


def _tube_findings(
    name: str, truth: VideoTubes, classes: list[str], size: np.ndarray | None
) -> Iterator[Finding]:
    seen = set()
    for tube in truth.tubes:
        where = f'{name}, {classes[tube.label]} on frames {tube.start} to {tube.end - 1}'
        if tube.end > truth.num_frames:
            yield Finding("Tubes past their video's end", f'{where} of {truth.num_frames}')
        if (key := (tube.label, tube.start, tube.boxes.tobytes())) in seen:
            yield Finding('Tubes given twice', where)
        seen.add(key)
        yield from _box_findings(tube, size, where)
    for tube in truth.ignored:
        yield from _box_findings(tube, None, f'{name}, ignored from frame {tube.start}')
    if truth.model_labelled:
        yield Finding('Model-labelled videos, whose labels may be wrong', name, False)
    if not truth.tubes:
        yield Finding('Videos with no tubes, which serve only as background', name, False)
    elif all(0 < tube.boxes.max(initial=0) <= 1 for tube in truth.tubes):
        yield Finding('Boxes from 0 to 1, which should be in pixels', name)
    if has_multi_label(truth.tubes):
        kind = 'Actors with two labels at once, which need model.head.loss_cls.use_sigmoid=True'
        yield Finding(kind, name, False)


def _video_findings(name: str, truth: VideoTubes, video: VideoSource) -> Iterator[Finding]:
    if video.damage:
        yield Finding('Damaged videos', video.damage)
    counts = f'{name}: {video.num_frames} frames, but its labels say {truth.num_frames}'
    if any(tube.start >= video.num_frames for tube in truth.tubes):
        yield Finding('Videos that end before one of their tubes begins', counts)
    elif video.num_frames != truth.num_frames:
        kind = 'Videos of another length than their labels, used as far as both go'
        yield Finding(kind, counts, False)
    if truth.width and truth.height and (truth.width, truth.height) != (video.width, video.height):
        sizes = (
            f'{name}: {video.width} x {video.height}, labelled at {truth.width} x {truth.height}'
        )
        change = video.width * truth.height / (video.height * truth.width)
        if max(change, 1 / change) > _MAX_ASPECT_CHANGE:
            yield Finding('Videos of another shape than their labels: turned or cropped?', sizes)
        else:
            yield Finding('Videos of another size, to which their boxes are scaled', sizes, False)


def _split_findings(annotations: TubeSet) -> Iterator[Finding]:
    for train, names in annotations.splits.items():
        test = train.replace('train', 'test')
        if test == train or test not in annotations.splits:
            continue
        trained, sources = set(names), {source_of(name, annotations.classes) for name in names}
        for name in annotations.splits[test]:
            if name in trained:
                yield Finding(
                    'Videos in both a training split and its test split', f'{test}: {name}'
                )
            elif source_of(name, annotations.classes) in sources:
                kind = 'Test videos whose names show the same recording as a training video'
                yield Finding(kind, f'{test}: {name}', False)


def _corner_findings(videos: Iterable[VideoTubes]) -> Iterator[Finding]:
    extents = defaultdict(list)
    for video in videos:
        if video.tubes:
            boxes = np.concatenate([tube.boxes for tube in video.resized(1, 1).tubes])
            extents[video.width, video.height].append([*boxes[:, :2].min(0), *boxes[:, 2:].max(0)])
    for (width, height), rows in extents.items():
        low, high = np.min(rows, axis=0)[:2], np.max(rows, axis=0)[2:]
        are_many = len(rows) >= _MANY_VIDEOS
        nearest, furthest = np.minimum(low, 1 - high).max(), np.minimum(high, 1 - low).max()
        fills_large_corner = are_many and furthest <= _LARGE_CORNER and nearest <= _NEAR_EDGE
        if fills_large_corner or (furthest <= _CORNER and (are_many or len(extents) == 1)):
            (x1, y1), (x2, y2) = low * (width, height), high * (width, height)
            yield Finding(
                'Boxes that all keep to one corner of the frame',
                f'videos of {width} x {height}: within ({x1:.0f}, {y1:.0f}, {x2:.0f}, {y2:.0f})',
                fix='If they were drawn on a smaller copy, `convert` them with that as --videos.',
            )


def _class_findings(annotations: TubeSet) -> Iterator[Finding]:
    counts = count_tubes(annotations, list(annotations.videos))
    spellings = defaultdict(list)
    for label, name in enumerate(annotations.classes):
        spellings[''.join(filter(str.isalnum, name.casefold()))].append(name)
        if not counts[label]:
            yield Finding('Classes with no tubes', name, False)
    for names in spellings.values():
        if len(names) > 1:
            yield Finding(
                'Class names that are nearly the same', ', '.join(map(repr, names)), False
            )


def count_tubes(annotations: TubeSet, names: list[str]) -> Counter[int]:
    """The number of tubes of each class in the named videos."""
    return Counter(tube.label for name in names for tube in annotations.videos[name].tubes)


def find_faults(
    annotations: TubeSet, videos: Mapping[str, VideoSource], failures: Mapping[str, str]
) -> Iterator[Finding]:
    """Check labels against themselves and against `videos`; `failures` could not be read."""
    for name, truth in annotations.videos.items():
        video = videos.get(name)
        if video:
            yield from _video_findings(name, truth, video)
        elif name in failures:
            yield Finding('Videos that cannot be read', failures[name])
        else:
            yield Finding('Missing videos', name)
        frame = truth if truth.width and truth.height else video
        size = np.array([frame.width, frame.height]) if frame else None
        yield from _tube_findings(name, truth, annotations.classes, size)
    yield from _corner_findings(on_video(annotations.videos[n], v) for n, v in videos.items())
    yield from name_findings(annotations)


def name_findings(annotations: TubeSet) -> Iterator[Finding]:
    """What the names of the videos in each split, and those of the classes, show."""
    yield from _split_findings(annotations)
    yield from _class_findings(annotations)
