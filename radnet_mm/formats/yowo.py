"""YOWO's text labels: `CLASS/VIDEO/00001.txt` or `VIDEO_00001.txt`, with class and corners."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.formats.class_names import name_classes, numbered_classes
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FRAMES, Budget
from radnet_mm.formats.notes import note, skip
from radnet_mm.formats.reading import located, parse_count, read_bytes, record
from radnet_mm.formats.splits import split_named
from radnet_mm.formats.text_tables import BOX_COLUMNS, read_number_table
from radnet_mm.formats.tracks import video_from_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures import TubeSet

_COLUMNS = ('class', 'x1', 'y1', 'x2', 'y2')
_FRAME_FILE = re.compile(r'(?i)(?:(?:img|image|frame)[-_]?|(?P<video>[^.].*)[-_])?(?P<n>\d+)\.txt')
_LIST_FILE = re.compile(r'(?i)(train|val|test)_?(list)?\.txt')


def read_yowo(path: Path, catalog: VideoCatalog, keep_numbers: bool = False) -> TubeSet:
    """Read a folder of labels. Unless `keep_numbers`, classes are named after their folders."""
    with located(path):
        files = _frame_files(path)
    budget = Budget()
    tables = {}
    for place, own in tqdm(files.items(), 'Reading labels', delay=2, disable=None):
        parts = [np.empty((0, 6))]
        for number, file in own:
            with record(file):
                parts.append(_read_frame(file, number, budget))
        tables[place] = np.concatenate(parts)
    used = np.unique(np.concatenate([rows[:, 1] for rows in tables.values()]))
    classes, _ = numbered_classes(used)
    first = int(all(int(number) for own in files.values() for number, _ in own))
    budget = Budget()
    videos, names = {}, {}
    by_folder: dict[str, Counter[int]] = defaultdict(Counter)
    with located(path):
        if not first:
            note('There is a frame 0, so frames count from 0')
        for place, rows in tables.items():
            name = catalog.name_for(_video_name(place, path))
            if name in videos:
                skip(f'{place}: an earlier folder is of the video {name!r} too')
                continue
            names[place] = name
            frames = catalog.frames_numbered(name, rows[:, 0], first, are_files=True)
            for number in np.unique(rows[frames < 0, 0]):
                skip(f'video {name!r}, frame {number:.0f}: there is no image of that number')
            rows, frames = rows[frames >= 0], frames[frames >= 0]
            labels, actors = used.searchsorted(rows[:, 1]), np.full(len(rows), -1)
            videos[name] = video_from_rows(labels, actors, frames, rows[:, 2:], budget)
            folder = (place.absolute() if place.is_dir() else Path(name)).parent.name
            by_folder[folder].update(rows[:, 1].astype(int).tolist())
    tube_set = TubeSet(classes, videos, _listed_splits(path, names))
    return tube_set if keep_numbers else name_classes(tube_set, _folder_names(by_folder))


def _frame_files(path: Path) -> dict[Path, list[tuple[str, Path]]]:
    """The frame numbers and files of each video: of a folder, or of a start of names in one."""
    if path.is_file():
        _read_frame(path, '1', Budget())
        raise InputError("this is one frame of YOWO's labels; give the folder that holds them all")
    files = defaultdict(list)
    for root, folders, names in os.walk(path):
        folders.sort()
        folder = Path(root)
        for name in sorted(names):
            if match := _FRAME_FILE.fullmatch(name):
                is_flat = match['video'] not in (None, folder.name)
                place = folder / match['video'] if is_flat else folder
                files[place].append((match['n'], folder / name))
            elif name.lower().endswith('.txt') and not _LIST_FILE.fullmatch(name):
                note('Files that are not named after a frame were not read', name)
    if not files:
        raise InputError("found neither MOT's gt/gt.txt nor YOWO's CLASS/VIDEO/00001.txt here")
    return files


def _read_frame(file: Path, number: str, budget: Budget) -> np.ndarray:
    """(N, 6) frame number, class number and corners."""
    table = read_number_table(file, _COLUMNS, len(_COLUMNS), BOX_COLUMNS)
    table.require(
        (np.abs(table.values[:, 1:]) > 1).any(axis=1),
        "this looks like YOLO's format (centre and size, from 0 to 1), which is not supported; "
        "YOWO's rows are a class and x1, y1, x2, y2 in pixels",
    )
    if table.width > len(_COLUMNS) and not table.headed:
        table.require((table['x1'] <= 0) | (table['x1'] >= 1), 'a score stands where x1 should')
    if 'class' in table.names:
        raise InputError('classes must be numbers')
    table.require_boxes()
    table.require_whole('class', 0, MAX_CLASSES)
    budget.spend(len(table.lines), tubes=0)
    frame = parse_count(number, 'the frame in its name', MAX_FRAMES - 1)
    return np.column_stack([np.full(len(table.lines), frame), table['class'], table['box']])


def _video_name(place: Path, root: Path) -> str:
    parts = place.relative_to(root).parts or (place.absolute().name,)
    is_wrapped = len(parts) > 1 + place.is_dir() and parts[0].startswith(('labels', 'groundtruth'))
    return '/'.join(parts[is_wrapped:])


def _listed_splits(root: Path, names: dict[Path, str]) -> dict[str, list[str]]:
    """From `trainlist.txt` and `testlist.txt` in or beside the folder, which list frames."""
    by_end = {
        '_'.join(place.absolute().parts[-2:]) if place.is_dir() else place.name: name
        for place, name in names.items()
    }
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    for file in sorted([*root.glob('*.txt'), *root.absolute().parent.glob('*.txt')]):
        if _LIST_FILE.fullmatch(file.name):
            with located(file):
                for line in read_bytes(file, may_be_empty=True).decode().splitlines():
                    parts = re.split(r'[/\\]', line.strip())
                    ends = '_'.join(parts[-3:-1]), '_'.join(parts[-2:])
                    if name := by_end.get(ends[0]) or by_end.get(ends[1]):
                        splits[str(split_named(file.stem))][name] = None
    return {split: list(listed) for split, listed in splits.items()}


def _folder_names(counts: dict[str, Counter[int]]) -> dict[int, str]:
    """A folder names the class that most of its boxes have, unless another folder claims it too."""
    claims = defaultdict(list)
    for name, numbers in counts.items():
        if numbers and name not in ('', 'labels'):
            claims[numbers.most_common(1)[0][0]].append(name)
    return {
        number: claims[number][0] if len(claims[number]) == 1 else f'class {number}'
        for number in sorted(set().union(*counts.values()))
    }
