"""ACT's pickle, as published for UCF101-24, JHMDB and MultiSports."""

import pickle
from collections import defaultdict
from typing import Any

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FRAMES, MAX_PIXELS, Budget
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import (
    PathLike,
    check_names,
    checked_count,
    checked_frames,
    located,
    record,
)
from radnet_mm.formats.safe_pickle import entry, number_table
from radnet_mm.formats.tracks import tubes_from_track
from radnet_mm.structures import Tube, TubeSet, VideoTubes

_SPLIT_KEYS = {'train': 'train_videos', 'test': 'test_videos'}


def parse_act(content: dict) -> TubeSet:
    """Build the annotations from a loaded pickle."""
    budget = Budget()
    classes = _names(content.get('labels'), 'labels', budget)
    checked_count(len(classes), 'the number of labels', MAX_CLASSES)
    lengths, tubes = entry(content, 'nframes', dict), entry(content, 'gttubes', dict)
    sizes = entry(content, 'resolution', dict) if 'resolution' in content else {}
    videos = {}
    for name in _names(list(lengths | tubes), 'nframes and gttubes', budget):
        with located(f'video {name!r}'):
            if name not in lengths:
                raise InputError('it is in gttubes but not in nframes')
            videos[name] = VideoTubes(
                checked_count(lengths[name], 'nframes', MAX_FRAMES),
                _parse_tubes(tubes.get(name, {}), len(classes), budget),
                *_parse_size(sizes.get(name)),
            )
    splits = {
        f'{kind}{number}': _names(names, f'each split in {key}', budget)
        for kind, key in _SPLIT_KEYS.items()
        if key in content
        for number, names in enumerate(entry(content, key, (list, tuple)), start=1)
    }
    check_names(classes, splits, videos)
    return TubeSet(classes, videos, splits)


def _names(value: object, what: str, budget: Budget) -> list[str]:
    names = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(names, (list, tuple)) or not all(isinstance(name, str) for name in names):
        raise InputError(f'{what} must list names')
    budget.spend(len(names))
    return list(names)


def _parse_size(size: object) -> tuple[int | None, int | None]:
    if size is None:
        return None, None
    sides = size.tolist() if isinstance(size, np.ndarray) else size
    if not isinstance(sides, (list, tuple)) or len(sides) != 2:
        raise InputError('resolution must be (height, width)')
    height, width = (checked_count(side, 'resolution', MAX_PIXELS, 1) for side in sides)
    return width, height


def _parse_tubes(by_class: object, num_classes: int, budget: Budget) -> list[Tube]:
    if not isinstance(by_class, dict):
        raise InputError('gttubes must map class indices to lists of tubes')
    tubes = []
    for key, tracks in by_class.items():
        label = checked_count(key, 'a class index', num_classes - 1)
        if not isinstance(tracks, (list, tuple)):
            raise InputError(f'gttubes must hold a list of tubes for class {label}')
        budget.spend(1, tubes=0)
        for index, track in enumerate(tracks):
            budget.spend(0)
            with record(f'class {label}, tube {index}'):
                rows = number_table(track, 5, 'frame, x1, y1, x2, y2')
                tubes += tubes_from_track(label, checked_frames(rows[:, 0], 1), rows[:, 1:], budget)
    return tubes


def numbered_boxes(tube: Tube) -> np.ndarray:
    """(T, 5) float32 rows of frame from 1, x1, y1, x2, y2."""
    return np.column_stack([np.arange(tube.start, tube.end) + 1, tube.boxes]).astype(np.float32)


def write_pickle(content: object, path: PathLike) -> None:
    """Write a pickle that loads under NumPy 1 and 2, and under Python 2."""
    with located(path), atomic_output(path) as partial, partial.open('wb') as file:
        _PortablePickler(file, protocol=2).dump(content)


class _PortablePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # NumPy 2's own pickles name a module that most releases of NumPy 1 lack.
        if isinstance(value, np.ndarray):
            return np.ndarray, ((0,),), value.__reduce__()[2]
        return NotImplemented


def write_act(tube_set: TubeSet, path: PathLike) -> None:
    """Write annotations. The splits train1, test1, train2, ... are kept."""
    tubes, sizes = {}, {}
    for name, video in tube_set.videos.items():
        if not (video.width and video.height):
            raise InputError(
                f"{path}: ACT's pickle needs the frame size of {name!r}; give --videos or --size"
            )
        sizes[name] = (video.height, video.width)
        by_class = defaultdict(list)
        for tube in video.tubes:
            by_class[tube.label].append(numbered_boxes(tube))
        tubes[name] = dict(by_class)
    content: dict[str, Any] = {
        'labels': list(tube_set.classes),
        'gttubes': tubes,
        'nframes': {name: video.num_frames for name, video in tube_set.videos.items()},
        'resolution': sizes,
    }
    count = 1
    while any(f'{kind}{count + 1}' in tube_set.splits for kind in _SPLIT_KEYS):
        count += 1
    kept = [f'{kind}{n + 1}' for kind in _SPLIT_KEYS for n in range(count)]
    if lost := [split for split in tube_set.splits if split not in kept]:
        note("Splits that ACT's pickle cannot hold were left out", *lost)
    for kind, key in _SPLIT_KEYS.items():
        content[key] = [tube_set.splits.get(f'{kind}{n + 1}', []) for n in range(count)]
    write_pickle(content, path)
