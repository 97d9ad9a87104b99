"""Gurkirt Singh's corrected UCF101-24 annotations, `pyannot.pkl`."""

import re

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import MAX_FRAMES, Budget
from radnet_mm.formats.reading import checked_boxes, checked_count, located, record
from radnet_mm.formats.safe_pickle import entry, number_table
from radnet_mm.structures import Tube, TubeSet, VideoTubes

_NAME = re.compile(r'([^/]+)/v_[^/]+_g(\d\d)_c\d\d')
_LAST_TEST_GROUP = 7
# The file states no size; this is the one at which UCF101 was published and labelled.
_WIDTH, _HEIGHT = 320, 240


def parse_pyannot(content: dict) -> TubeSet:
    """Build the annotations from a loaded pickle."""
    folders = set()
    splits: dict[str, list[str]] = {'train1': [], 'test1': []}
    for name in content:
        match = _NAME.fullmatch(name) if isinstance(name, str) else None
        if match is None:
            shown = repr(name) if isinstance(name, str) else type(name).__name__
            raise InputError(f'videos must be named as Biking/v_Biking_g01_c01 is, not {shown}')
        folders.add(match[1])
        splits['test1' if int(match[2]) <= _LAST_TEST_GROUP else 'train1'].append(name)
    classes = sorted(folders)
    labels = {name: label for label, name in enumerate(classes)}
    budget = Budget()
    videos = {}
    for name in sorted(content):
        with located(f'video {name!r}'):
            # The stored class index counts all 24 folders, so it is wrong in a cut-down file.
            label = labels[name.split('/')[0]]
            tubes = []
            for index, annotation in enumerate(entry(content[name], 'annotations', list)):
                budget.spend(0)
                with record(f'tube {index}'):
                    tubes.append(_parse_tube(annotation, label, budget))
            num_frames = checked_count(entry(content[name], 'numf'), 'numf', MAX_FRAMES)
            videos[name] = VideoTubes(num_frames, tubes, _WIDTH, _HEIGHT)
    return TubeSet(classes, videos, {split: sorted(names) for split, names in splits.items()})


def _parse_tube(annotation: object, label: int, budget: Budget) -> Tube:
    start = checked_count(entry(annotation, 'sf'), 'sf', MAX_FRAMES)
    end = checked_count(entry(annotation, 'ef'), 'ef', MAX_FRAMES, start + 1)
    budget.spend(end - start, tubes=0)
    boxes = number_table(entry(annotation, 'boxes'), 4, 'x, y, width, height')
    if len(boxes) != end - start:
        raise InputError(f'a tube has {len(boxes)} boxes for the frames from {start} to {end}')
    with np.errstate(invalid='ignore', over='ignore'):
        boxes[:, 2:] += boxes[:, :2]
    return Tube(label, start, checked_boxes(boxes))
