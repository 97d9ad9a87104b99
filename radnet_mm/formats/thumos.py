"""THUMOS14's text: annotations in a file for each class and split, and results in one file."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.activitynet import MAX_SECONDS
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import located, read_bytes
from radnet_mm.formats.text_tables import NumberTable, read_number_table
from radnet_mm.structures.segments import SegmentSet, VideoSegments

_FILE_NAME = re.compile(r'(?P<label>[^.].*)_(?P<split>train|val|test)\.txt', re.IGNORECASE)
# Results name THUMOS14's classes, here in alphabetical order, by their numbers in UCF101.
_UCF101_NUMBERS = (7, 9, 12, 21, 22, 23, 24, 26, 31, 33, 36, 40, 45, 51, 68, 79, 85, 92, 93, 97)
_CLASSES = """BaseballPitch BasketballDunk Billiards CleanAndJerk CliffDiving CricketBowling
    CricketShot Diving FrisbeeCatch GolfSwing HammerThrow HighJump JavelinThrow LongJump PoleVault
    Shotput SoccerPenalty TennisSwing ThrowDiscus VolleyballSpiking""".split()  # noqa: SIM905


def annotation_files(place: Path) -> dict[Path, tuple[str, str]]:
    """The class and split of a file, or of those in a folder and just below it, by their names."""
    paths = sorted([place, *place.glob('*'), *place.glob('*/*')])
    found = {path: _FILE_NAME.fullmatch(path.name) for path in paths}
    return {path: (name['label'], name['split'].lower()) for path, name in found.items() if name}


def read_thumos(place: Path) -> SegmentSet:
    """Read `CLASS_val.txt` and `CLASS_test.txt` files."""
    files: dict[tuple[str, str], Path] = {}
    for path, key in annotation_files(place).items():
        if files.setdefault(key, path) != path:
            raise InputError(f'{path} repeats {files[key]}; name the folder of one of them')
    if not files:
        raise InputError(f'{place}: holds no CLASS_val.txt or CLASS_test.txt files')
    classes = sorted({label for label, _ in files})
    rows: dict[str, list[tuple[float, float, int]]] = defaultdict(list)
    splits: dict[str, set[str]] = defaultdict(set)
    for (label, split), path in files.items():
        table = _read_table(path, ('video', 'start', 'end'))
        splits[split].update(table.videos)
        for name, (start, end) in zip(table.videos, table.values):
            rows[name].append((start, end, classes.index(label)))
    videos = {}
    for name in sorted(rows):
        values = np.array(rows[name])
        videos[name] = VideoSegments(values[:, :2], None, values[:, 2].astype(np.int64))
    return SegmentSet(classes, videos, {split: sorted(names) for split, names in splits.items()})


def read_thumos_results(path: Path, annotations: Path, classes: list[str]) -> SegmentSet:
    """Read rows of video, start, end, class number and score, for the annotated `classes`."""
    table = _read_table(path, ('video', 'start', 'end', 'class', 'score'))
    numbers, labels = np.unique(table['class'], return_inverse=True)
    if 'class' in table.names:
        names = dict(enumerate(table.names['class']))
    else:
        names = _class_names(path, set(numbers.tolist()), annotations, classes)
    rows = defaultdict(list)
    for row, name in enumerate(table.videos):
        rows[name].append(row)
    found = VideoSegments(table.values[:, :2], table['score'], labels)
    return SegmentSet(
        [names.get(number, f'number {number:g}') for number in numbers],
        {name: found.take(np.array(own)) for name, own in rows.items()},
    )


def _class_names(
    path: Path, numbers: set[int], annotations: Path, classes: list[str]
) -> dict[int, str]:
    """From the evaluator's own list if it is at hand, or the published one, or else by position."""
    if listed := [*annotations.glob('detclasslist.txt'), *annotations.glob('*/detclasslist.txt')]:
        with located(listed[0]):
            pairs = re.findall(r'(\d{1,9})\s+(\S+)', read_bytes(listed[0]).decode())
        return {int(number): name for number, name in pairs}
    are_places = max(numbers, default=0) <= len(classes) and not numbers <= set(_UCF101_NUMBERS)
    if set(classes) <= set(_CLASSES) and not are_places:
        return dict(zip(_UCF101_NUMBERS, _CLASSES))
    first = 0 if 0 in numbers else 1
    note(f"Class numbers were taken to count the annotations' classes from {first}", str(path))
    return dict(enumerate(classes, first))


def _read_table(path: Path, columns: tuple[str, ...]) -> NumberTable:
    with located(path):
        table = read_number_table(path, columns, required=len(columns))
        table.require(table['start'] <= table['end'], 'the segment ends before it starts')
        table.require((abs(table.values[:, :2]) <= MAX_SECONDS).all(axis=1), 'a time is too large')
    return table
