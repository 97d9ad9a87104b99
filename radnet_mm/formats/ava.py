"""AVA's CSV, and the MultiSports CSV of the same shape that MMAction2 writes."""

import logging
import math
from collections import defaultdict
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.class_names import index_classes, read_class_names
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FRAMES, MAX_ID, Budget
from radnet_mm.formats.reading import checked_frames, located
from radnet_mm.formats.text_tables import NumberTable, read_number_table
from radnet_mm.formats.tracks import tubes_from_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures import TubeSet, VideoTubes

logger = logging.getLogger(__name__)

_COLUMNS = ('video', 'time', 'x1', 'y1', 'x2', 'y2', 'action', 'person')
# AVA labels the second quarter of an hour of each film.
_AVA_SECONDS = 900, 1800


def read_ava(
    path: Path,
    catalog: VideoCatalog,
    in_seconds: bool | None = None,
    class_file: Path | None = None,
    time_offset: float = 0.0,
) -> TubeSet:
    """Read a row for each person, action and time.

    Args:
        in_seconds: True for AVA, whose boxes a second apart are joined by interpolation; false for
            MultiSports, which counts frames; None to tell from the values.
        time_offset: The time in AVA's rows at which the videos begin.
    """
    with located(path):
        table = read_number_table(path, _COLUMNS, required=len(_COLUMNS))
        if not table.videos:
            raise InputError('the file is empty')
        times, boxes = table.values[:, 0], table.values[:, 1:5]
        table.require((np.abs(boxes - 0.5) <= 1).all(axis=1), 'corners must run from 0 to 1')
        if in_seconds is None:
            in_seconds = _counts_seconds(table)
        numbers = table.require_whole(5, 'action', int(in_seconds), MAX_CLASSES)
        persons = table.require_whole(6, 'person', 0, MAX_ID)
        names = read_class_names(class_file, first=int(in_seconds)) if class_file else None
        classes, labels = index_classes(numbers, names)
        if in_seconds:
            times = times - time_offset
            table.require((times >= 0) & (times <= MAX_FRAMES), 'the time is outside the video')
        else:
            times = table.require_whole(0, 'frame', 0, MAX_FRAMES)
            if times.min() > 0:
                times -= 1
            else:
                logger.warning('%s has a frame 0, so its frames are taken to count from 0.', path)

        by_video = defaultdict(list)
        names_by_spelling = {each: catalog.name_for(each) for each in dict.fromkeys(table.videos)}
        for row, spelling in enumerate(table.videos):
            by_video[names_by_spelling[spelling]].append(row)
        budget = Budget()
        videos = {}
        for name, own_rows in by_video.items():
            rows = np.array(own_rows)
            with located(f'video {name!r}'):
                pixels = boxes[rows] * catalog.scale(name)
                frames, max_step = times[rows], 1
                if in_seconds:
                    frames, max_step = _frames_at(frames, catalog.facts(name))
                keys = np.column_stack([labels[rows], persons[rows], frames])
                # A row that is repeated exactly counts once.
                _, once = np.unique(np.hstack([keys, pixels]), axis=0, return_index=True)
                label, person, frame = keys[once].T
                tubes = tubes_from_rows(label, person, frame, pixels[once], budget, max_step)
                videos[name] = VideoTubes(0, tubes)
    return TubeSet(classes, videos)


def _counts_seconds(table: NumberTable) -> bool:
    times, actions = table.values[:, 0], table.values[:, 5]
    if (actions == 0).any():
        return False
    if _AVA_SECONDS[0] <= times.min() and times.max() <= _AVA_SECONDS[1]:
        return True
    raise InputError(
        'the second column could be seconds or frames; give --format ava or --format multisports'
    )


def _frames_at(seconds: np.ndarray, facts: VideoTubes) -> tuple[np.ndarray, int]:
    """The frame at each time, and the most frames between one second and the next."""
    if not facts.fps:
        raise InputError('times are in seconds, and the frame rate is unknown; give --fps')
    frames = checked_frames(np.floor(seconds * facts.fps + 0.5))
    if facts.num_frames:
        if frames.max() > facts.num_frames:
            duration = facts.num_frames / facts.fps
            raise InputError(
                f'a row at {seconds.max():g} s is past the end, {duration:g} s; '
                "for videos cut to AVA's 15 minutes, give --time-offset 900"
            )
        frames = np.minimum(frames, facts.num_frames - 1)
    return frames, math.ceil(facts.fps)
