"""MOT 1.1 and its dialects: truth or a tracker's rows, with any `labels.txt` and `seqinfo.ini`."""

import configparser
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.box_rows import are_fractions, check_rows, classes_of, first_frame
from radnet_mm.formats.class_names import name_classes_from
from radnet_mm.formats.limits import MAX_FPS, MAX_FRAMES, MAX_PIXELS, Budget
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import located, parse_count, parse_number, read_bytes
from radnet_mm.formats.splits import SPLITS, by_split
from radnet_mm.formats.text_tables import BOX_COLUMNS, NumberTable, read_number_table
from radnet_mm.formats.tracks import video_from_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures import IGNORED, TubeSet, VideoTubes
from radnet_mm.structures.combining import merge

_COLUMNS = ('frame', 'track', 'x1', 'y1', 'width', 'height', 'keep', 'class')
# MOT15 ends its rows with a place in the world.
_MOT15_COLUMNS = 10
_DEEPEST = 4  # Folders between the given one and a sequence's gt.


def find_mot_files(folder: Path) -> list[Path]:
    """The truth of one sequence's folder, of a folder of sequences, or of their splits' folders."""
    patterns = ('gt.txt', *(f'{"*/" * depth}gt/gt.txt' for depth in range(_DEEPEST + 1)))
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def read_mot(
    path: Path, catalog: VideoCatalog, name: str | None = None, keep_numbers: bool = False
) -> TubeSet:
    """Read a file, or the sequences of a folder. `keep_numbers` passes over `labels.txt`."""
    files = find_mot_files(path) or [path]
    if name and len(files) > 1:
        raise InputError(f'--name is for one video, and {path} has {len(files)}')
    return merge([_read_sequence(file, catalog, name, keep_numbers) for file in files])


def _read_sequence(
    path: Path, catalog: VideoCatalog, name: str | None, keep_numbers: bool
) -> TubeSet:
    folder = path.absolute().parent
    sequence = folder.parent if folder.name.lower() in ('gt', 'det') else folder
    stated_name, video = _read_info(sequence / 'seqinfo.ini')
    with located(path):
        table = read_number_table(path, _COLUMNS, 6, ('score', *BOX_COLUMNS))
        _read_dialect(table)
        check_rows(table)
        first = first_frame(table)
        if name := name or stated_name:
            name = catalog.find(name, f'{name}/img1') or name
        else:
            own = re.sub(r'(?i)(^|[-_. ])(gt|det)$', '', path.stem) or sequence.name
            name = catalog.name_for_unnamed(own, f'{own}/img1')
        boxes = table['box']
        if len(boxes) and are_fractions(boxes).all():
            note('Boxes run from 0 to 1, and were scaled to the frame')
            boxes = boxes * catalog.scale(name)
        frames, tracks = catalog.frames_numbered(name, table['frame'], first), table['track']
        scores, is_kept = table.columns.get('score'), table['keep'] != 0
        labels = np.full(len(frames), IGNORED)
        table.select(is_kept)
        classes, labels[is_kept] = classes_of(table)
        found = video_from_rows(labels, tracks, frames, boxes, Budget(), scores=scores)
    video = replace(video.with_everyone(found.tubes), detections=found.detections)
    subset = sequence.parent.name.casefold()
    is_split = subset in SPLITS and sequence != folder and scores is None
    tube_set = TubeSet(classes, {name: video}, by_split({name: subset} if is_split else {}))
    class_file = path.with_name('labels.txt')
    if class_file.is_file() and class_file != path and not keep_numbers:
        return name_classes_from(tube_set, class_file, first=1)
    return tube_set


def _read_dialect(table: NumberTable) -> None:
    """Tell scores from keep flags, and classes from world coordinates."""
    scores, is_kept = None, np.ones(len(table.lines), bool)
    for column in ('keep', 'score'):
        if column in table.columns:
            table.fill(column, 1)
            if not np.isin(table[column], (-1, 0, 1)).all():
                scores = column
            else:
                is_kept &= table[column] != 0
    if not is_kept.all():
        fate = 'were left out' if scores else 'are ignored people'
        note(f'Rows with a keep flag of 0 {fate}', *(f'line {n}' for n in table.lines[~is_kept]))
    if scores:
        note('Rows have scores, so they are results and not annotations')
        table.columns.update(score=table[scores], keep=is_kept)
        table.select(is_kept)
    else:
        table.columns['keep'] = is_kept
        table.columns.pop('score', None)
    if 'class' in table.names:
        return
    table.fill('class', -1)
    classes = table['class']
    if not table.headed and table.width >= _MOT15_COLUMNS and (classes % 1).any():
        note('Column 8 holds world coordinates, so all rows are of one class')
        classes[:] = -1
    classes[classes == -1] = 1


def _read_info(path: Path) -> tuple[str | None, VideoTubes]:
    if not path.is_file():
        return None, VideoTubes(0)
    with located(path):
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(';', '#'))
        try:
            lines = read_bytes(path).decode().splitlines()
            parser.read_file(map(str.strip, lines), path.name)
        except configparser.Error as error:
            raise InputError(' '.join(error.message.split())[:200]) from None
        info = {
            key: value.strip('"\'')
            for section in parser.values()
            for key, value in section.items()
            if value
        }
        width, height = (
            parse_count(info[key], key, MAX_PIXELS, 1) if key in info else None
            for key in ('imwidth', 'imheight')
        )
        fps = parse_number(info.get('framerate', '0'), 'frameRate')
        if not 0 <= fps <= MAX_FPS:
            raise InputError(f'frameRate is {fps:g}, which is no frame rate')
        num_frames = parse_count(info.get('seqlength', '0'), 'seqLength', MAX_FRAMES)
    return info.get('name'), VideoTubes(num_frames, [], width, height, fps or None)
