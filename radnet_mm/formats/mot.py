"""MOT 1.1: `gt.txt`, with an optional `labels.txt` and `seqinfo.ini`."""

import configparser
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.class_names import index_classes, read_class_names
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FPS, MAX_FRAMES, MAX_ID, MAX_PIXELS, Budget
from radnet_mm.formats.reading import located, parse_count, parse_number, read_bytes
from radnet_mm.formats.text_tables import read_number_table
from radnet_mm.formats.tracks import tubes_from_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures import TubeSet, VideoTubes

_COLUMNS = ('frame', 'track', 'x', 'y', 'width', 'height', 'keep', 'class')


def find_mot_files(folder: Path) -> list[Path]:
    """The truth of one sequence's folder, or of a folder of sequences."""
    patterns = ('gt.txt', 'gt/gt.txt', '*/gt/gt.txt')
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def read_mot(
    path: Path, catalog: VideoCatalog, name: str | None = None, class_file: Path | None = None
) -> TubeSet:
    """Read one sequence. Rows whose keep flag is 0 are dropped."""
    folder = path.absolute().parent
    sequence = folder.parent if folder.name.lower() == 'gt' else folder
    if class_file is None and (folder / 'labels.txt').is_file() and path.name != 'labels.txt':
        class_file = folder / 'labels.txt'
    names = read_class_names(class_file, first=1) if class_file else None
    stated_name, video = _read_info(sequence / 'seqinfo.ini')
    with located(path):
        table = read_number_table(path, _COLUMNS, required=6)
        table = table._replace(values=np.nan_to_num(table.values, nan=1))
        table.values[table.values[:, 7] == -1, 7] = 1
        kept = table.values[:, 6] != 0
        table = table._replace(lines=table.lines[kept], values=table.values[kept])
        frames = table.require_whole(0, 'frame', 1, MAX_FRAMES) - 1
        tracks = table.require_whole(1, 'track', 0, MAX_ID)
        classes, labels = index_classes(table.require_whole(7, 'class', 1, MAX_CLASSES), names)
        corners, sizes = table.values[:, 2:4], table.values[:, 4:6]
        table.require(
            (np.abs(table.values[:, 2:6]) <= MAX_PIXELS).all(axis=1), 'the box is too large'
        )
        table.require((sizes >= 0).all(axis=1), 'width and height cannot be negative')
        boxes = np.hstack([corners, corners + sizes])
        video = replace(video, tubes=tubes_from_rows(labels, tracks, frames, boxes, Budget()))
        own = re.sub(r'(?i)(^|[-_. ])gt$', '', path.stem) or sequence.name
        name = name or stated_name
        if name:
            name = catalog.find(name, f'{name}/img1') or name
        else:
            name = catalog.name_for_unnamed(own, f'{own}/img1')
    return TubeSet(classes, {name: video})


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
