"""AVA's CSV, the MultiSports CSV of the same shape, and any table whose rows name their video."""

import re
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.box_rows import are_fractions, check_rows, classes_of, first_frame
from radnet_mm.formats.limits import MAX_FRAMES, Budget
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import checked_frames, located, record
from radnet_mm.formats.splits import by_split
from radnet_mm.formats.text_tables import BOX_COLUMNS, NumberTable, read_number_table
from radnet_mm.formats.tracks import rows_by, video_from_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures import TubeSet

_COLUMNS = ('video', 'time', 'x1', 'y1', 'x2', 'y2', 'class', 'track')
# AVA labels the second quarter of an hour of each film.
_AVA_SECONDS = 900, 1800
_MULTISPORTS_NAME = re.compile(r'v_.{11}_c\d{3}\b')


def read_ava(
    path: Path, catalog: VideoCatalog, format: str | None = None, time_offset: float = 0.0
) -> TubeSet:
    """Read a row for each person, action and time.

    Args:
        format: 'ava' counts seconds, and boxes a second apart are joined by interpolation;
            'multisports' counts frames. By default the header or the values tell.
        time_offset: The time in AVA's rows at which the videos begin.
    """
    with located(path):
        table = read_number_table(path, _COLUMNS, 7, ('frame', 'score', 'split', *BOX_COLUMNS))
        if not len(table.lines):
            raise InputError('the file has no rows')
        _find_scores(table)
        if 'class' not in table.columns:
            note('No column is headed as the action, so all rows are of one class')
            table.fill('class', 1)
        check_rows(table)
        is_scaled = not table.headed or are_fractions(table['box']).mean() > 0.5
        if is_scaled:
            table.require(are_fractions(table['box']), 'corners must run from 0 to 1')
        indices = table['video'].astype(np.int64)
        spelled = [catalog.name_for(each) for each in table.names['video']]
        names = list(dict.fromkeys(spelled))
        numbers = {name: number for number, name in enumerate(names)}
        table.columns['video'] = np.array([numbers[name] for name in spelled])[indices]

        is_told = format in ('ava', 'multisports')
        in_seconds = format == 'ava' if is_told else _counts_seconds(table, names, catalog)
        own, other = ('time', 'frame') if in_seconds else ('frame', 'time')
        if own not in table.columns:
            table.columns[own] = table[other]
            if other in table.headed:
                note(f'The column headed as {other} was read as {own}, as --format says')
        if in_seconds:
            table.columns['time'] = table['time'] - time_offset
            table.require(
                (table['time'] >= 0) & (table['time'] <= _durations(table, names, catalog)),
                "the time is outside the video; for those cut to AVA's 15 minutes, "
                'give --time-offset 900',
            )
        first = 0 if in_seconds else first_frame(table)

        classes, labels = classes_of(table)
        budget = Budget()
        videos, subsets = {}, {}
        for rows in rows_by(table['video']):
            name = names[table['video'][rows[0]]]
            with record(f'video {name!r}'):
                boxes = table['box'][rows] * (catalog.scale(name) if is_scaled else 1)
                steps: int | np.ndarray = 1
                if in_seconds:
                    frames, steps = _frames_at(table['time'][rows], name, catalog)
                else:
                    frames = catalog.frames_numbered(name, table['frame'][rows], first)
                videos[name] = video_from_rows(
                    labels[rows],
                    table['track'][rows],
                    frames,
                    boxes,
                    budget,
                    scores=table['score'][rows] if 'score' in table.columns else None,
                    max_step=steps,
                    times=catalog.facts(name).times,
                )
                if 'split' in table.columns and (split := table['split'][rows[0]]) >= 0:
                    subsets[name] = table.names['split'][int(split)]
        return TubeSet(classes, videos, by_split(subsets))


def _find_scores(table: NumberTable) -> None:
    """AVA's results have a score where its annotations have the person."""
    if not table.headed and (table['track'] % 1 > 0).mean() > 0.5:
        note('The last column holds scores, so the rows are detections and not annotations')
        table.columns['score'] = table.columns.pop('track')
    elif 'score' in table.columns and np.isnan(table['score']).all():
        del table.columns['score']


def _durations(table: NumberTable, names: list[str], catalog: VideoCatalog) -> np.ndarray:
    """(N,) the seconds of each row's video, and of one frame more, as ends are often rounded up."""
    seconds = [
        facts.seconds(facts.num_frames + 1) if facts.num_frames else None
        for facts in map(catalog.facts, names)
    ]
    return np.array([each or MAX_FRAMES for each in seconds])[table['video']]


def _counts_seconds(table: NumberTable, names: list[str], catalog: VideoCatalog) -> bool:
    if 'frame' in table.headed or 'time' in table.headed:
        return 'frame' not in table.headed
    times, has_action_0 = table['time'], (table['class'] == 0).any()
    is_ava = _AVA_SECONDS[0] <= times.min() and times.max() <= _AVA_SECONDS[1]
    if (times % 1 > 0).mean() > 0.5 or (is_ava and not has_action_0):
        note("Rows count seconds, as AVA's do; see --format")
        return True
    is_late = (times > _durations(table, names, catalog)).mean() > 0.5
    if all(map(_MULTISPORTS_NAME.search, names)) or (is_late and has_action_0 and not is_ava):
        note("Rows count frames, as MultiSports' do; see --format")
        return False
    if not (table.headed or has_action_0 or is_late):
        note("Rows count seconds, as their actions count from 1 like AVA's; see --format")
        return True
    raise InputError(
        'the second column could be seconds or frames; give --format ava or --format multisports'
    )


def _frames_at(
    seconds: np.ndarray, name: str, catalog: VideoCatalog
) -> tuple[np.ndarray, np.ndarray]:
    """The frame at each of (N,) times, and how many frames later the next labelled time may be."""
    intervals = np.diff(np.unique(seconds))
    interval = min(float(np.median(intervals)), 1.0) if len(intervals) else 1.0
    last = (catalog.facts(name).num_frames or np.inf) - 1
    frames = checked_frames(np.minimum(catalog.frames_at(name, seconds), last))
    return frames, np.maximum(catalog.frames_at(name, seconds + 1.5 * interval) - frames, 1)
