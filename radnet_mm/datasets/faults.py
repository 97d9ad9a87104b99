"""Everything that is wrong or odd in a data set's labels and videos."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from radnet_mm.datasets.clips import has_multi_label
from radnet_mm.datasets.held_out import source_of
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video import VideoSource

# Labelling tools round, and ACT's pixels count from 1.
_OVERHANG = 2
# More than this change of shape is not what re-encoding does.
_MAX_ASPECT_CHANGE = 1.4


class Finding(NamedTuple):
    """One instance of a `kind`. A fault spoils training or scores; anything else is a note."""

    kind: str
    where: str
    is_fault: bool = True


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
    if not truth.tubes:
        yield Finding('Videos with no tubes, which serve only as background', name, False)
    elif all(0 < tube.boxes.max(initial=0) <= 1 for tube in truth.tubes):
        yield Finding('Boxes from 0 to 1, which should be in pixels', name)
    if has_multi_label(truth.tubes):
        kind = 'Actors with two labels at once, which need model.head.loss_cls.use_sigmoid=True'
        yield Finding(kind, name, False)


def _video_findings(name: str, truth: VideoTubes, video: VideoSource) -> Iterator[Finding]:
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
        trained, sources = set(names), set(map(source_of, names))
        for name in annotations.splits[test]:
            if name in trained:
                yield Finding(
                    'Videos in both a training split and its test split', f'{test}: {name}'
                )
            elif source_of(name) in sources:
                kind = 'Test videos whose names show the same recording as a training video'
                yield Finding(kind, f'{test}: {name}', False)
        counts = count_tubes(annotations, names)
        for label in sorted(count_tubes(annotations, annotations.splits[test]).keys() - counts):
            yield Finding(
                'Classes tested but never trained', f'{train}: {annotations.classes[label]}'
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
    yield from _split_findings(annotations)
    yield from _class_findings(annotations)
