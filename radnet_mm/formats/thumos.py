"""THUMOS14's temporal annotations: a text file for each class and split."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.activitynet import MAX_SECONDS
from radnet_mm.formats.reading import located
from radnet_mm.formats.text_tables import read_number_table
from radnet_mm.structures.segments import SegmentSet, VideoSegments

_FILE_NAME = re.compile(r'(?P<label>[^.].*)_(?P<split>val|test)\.txt', re.IGNORECASE)


def read_thumos(folder: Path) -> SegmentSet:
    """Read the `CLASS_val.txt` and `CLASS_test.txt` files in a folder and those just below it."""
    files: dict[tuple[str, str], Path] = {}
    for path in sorted([*folder.glob('*'), *folder.glob('*/*')]):
        if parts := _FILE_NAME.fullmatch(path.name):
            earlier = files.setdefault((parts['label'], parts['split'].lower()), path)
            if earlier != path:
                raise InputError(f'{path} repeats {earlier}; name the folder of one of them')
    if not files:
        raise InputError(f'{folder}: holds no CLASS_val.txt or CLASS_test.txt files')
    classes = sorted({label for label, _ in files if label.lower() != 'ambiguous'})
    rows: dict[str, list[tuple[float, float, int]]] = defaultdict(list)
    splits: dict[str, set[str]] = defaultdict(set)
    for (label, split), path in files.items():
        with located(path):
            table = read_number_table(path, ('video', 'start', 'end'), required=3)
            starts, ends = table.values.T
            table.require(starts <= ends, 'the segment ends before it starts')
            table.require((abs(table.values) <= MAX_SECONDS).all(axis=1), 'a time is too large')
        splits[split].update(table.videos)
        if label in classes:
            for name, start, end in zip(table.videos, starts, ends):
                rows[name].append((start, end, classes.index(label)))
    videos = {}
    for name in sorted(set().union(*splits.values())):
        values = np.array(rows[name]).reshape(-1, 3)
        videos[name] = VideoSegments(values[:, :2], None, values[:, 2].astype(np.int64))
    return SegmentSet(classes, videos, {split: sorted(names) for split, names in splits.items()})
