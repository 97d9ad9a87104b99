"""YOWO's text labels: `CLASS/VIDEO/00001.txt`, with rows of class and corners."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.formats.class_names import index_classes, read_class_names
from radnet_mm.formats.limits import MAX_BOXES_A_FRAME, MAX_CLASSES, MAX_FRAMES, Budget
from radnet_mm.formats.reading import checked_boxes, located, parse_count
from radnet_mm.formats.text_tables import read_number_table
from radnet_mm.formats.tracks import tubes_from_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.geometry.tracking import follow_actors
from radnet_mm.structures import TubeSet, VideoTubes

_COLUMNS = ('class', 'x1', 'y1', 'x2', 'y2')
_FRAME_FILE = re.compile(r'(?i)\d+\.txt')


def read_yowo(path: Path, catalog: VideoCatalog, class_file: Path | None = None) -> TubeSet:
    """Read a folder of labels. They have no track ids, so actors are followed by overlap."""
    with located(path):
        files = _frame_files(path)
    budget = Budget()
    tables = {
        folder: np.concatenate([_read_frame(file, budget) for file in own])
        for folder, own in tqdm(files.items(), 'Reading labels', delay=2, disable=None)
    }
    with located(path):
        names = read_class_names(class_file, first=1) if class_file else _folder_names(tables)
        budget = Budget()
        videos = {}
        for folder, rows in tables.items():
            frames, boxes = rows[:, 0].astype(np.int64), rows[:, 2:]
            _, labels = index_classes(rows[:, 1].astype(np.int64), names)
            actors = follow_actors(labels, frames, boxes)
            tubes = tubes_from_rows(labels, actors, frames, boxes, budget)
            videos[catalog.name_for(_video_name(folder, path))] = VideoTubes(0, tubes)
    return TubeSet(list(names.values()), videos)


def _frame_files(path: Path) -> dict[Path, list[Path]]:
    if path.is_file():
        _read_frame(path, Budget(), number='1')
        raise InputError("this is one frame of YOWO's labels; give the folder that holds them all")
    files = defaultdict(list)
    for file in sorted(path.rglob('*.[tT][xX][tT]'), key=str):
        if _FRAME_FILE.fullmatch(file.name):
            files[file.parent].append(file)
    if not files:
        raise InputError("found neither MOT's gt/gt.txt nor YOWO's CLASS/VIDEO/00001.txt here")
    return files


def _read_frame(file: Path, budget: Budget, number: str | None = None) -> np.ndarray:
    """(N, 6) frame from 0, class number and corners."""
    with located(file):
        table = read_number_table(file, _COLUMNS, required=len(_COLUMNS))
        boxes = table.values[:, 1:]
        table.require(
            (np.abs(boxes) > 1).any(axis=1),
            "this looks like YOLO's format (centre and size, from 0 to 1); "
            "YOWO's rows are a class from 1 and x1, y1, x2, y2 in pixels",
        )
        table.require((boxes[:, 2:] >= boxes[:, :2]).all(axis=1), 'x2, y2 come before x1, y1')
        if len(boxes) > MAX_BOXES_A_FRAME:
            raise InputError(f'the file passes the limit of {MAX_BOXES_A_FRAME:,} boxes a frame')
        budget.spend(len(boxes), tubes=0)
        frame = parse_count(number or file.stem, 'the frame in its name', MAX_FRAMES, 1) - 1
        classes = table.require_whole(0, 'class', 1, MAX_CLASSES)
        return np.column_stack([np.full(len(boxes), frame), classes, checked_boxes(boxes)])


def _video_name(folder: Path, root: Path) -> str:
    parts = folder.relative_to(root).parts or (folder.absolute().name,)
    return '/'.join(parts[1:] if len(parts) > 2 and parts[0] == 'labels' else parts)


def _folder_names(tables: dict[Path, np.ndarray]) -> dict[int, str]:
    """A folder names the class that most of its boxes have, unless another folder claims it too."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for folder, rows in tables.items():
        counts[folder.absolute().parent.name].update(rows[:, 1].astype(int).tolist())
    claims = defaultdict(list)
    for name, numbers in counts.items():
        if numbers and name != 'labels':
            claims[numbers.most_common(1)[0][0]].append(name)
    return {
        number: claims[number][0] if len(claims[number]) == 1 else f'class {number}'
        for number in sorted(set().union(*counts.values()))
    }
