"""A spreadsheet of video, start, end and label, saved as CSV."""

import re
from itertools import islice
from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.formats.activitynet import MAX_SECONDS
from radnet_mm.formats.notes import note, skip
from radnet_mm.formats.reading import located
from radnet_mm.formats.splits import by_split, split_named
from radnet_mm.formats.text_tables import BOX_COLUMNS, Numbers, header_places, read_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures.segments import UNNAMED, NamedSegment, SegmentSet

_SAMPLE_ROWS = 50
_COLUMNS = ('video', 'start', 'end', 'class', 'split')
_TIMES = ('start', 'end', 'duration')
_CLOCK = re.compile(r'(?:(\d{1,4}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)')
_UNIT = re.compile(
    r'(?:(?<=[\W_])|(?<=start)|(?<=end))(frame|ms|millisecond|min|minute|s|sec|second)s?\W*$'
)
_TOTAL = re.compile(r'(grand )?(total|sum)s?:?', re.IGNORECASE)
_SECONDS_IN = {'ms': 0.001, 'millisecond': 0.001, 'min': 60, 'minute': 60}


def is_sheet(path: Path) -> bool:
    """Whether a text file starts like rows of segments, with neither boxes nor scores."""
    rows = [cells for _, cells in islice(read_rows(path), _SAMPLE_ROWS)]
    for cells in rows:
        if _header(cells):
            return len(header_places(cells).keys() & BOX_COLUMNS) < 4
    return 2 * sum(map(_is_plain_row, rows)) >= len(rows) > 0


def read_sheet(path: Path, catalog: VideoCatalog) -> SegmentSet:
    """A header may give the columns in any order. A row with only a video says that it is idle."""
    segments: dict[str, list[NamedSegment]] = {}
    subsets: dict[str, str] = {}
    faults = []
    with located(path):
        rows = list(read_rows(path))
        places, units, first = _layout([cells for _, cells in rows[:_SAMPLE_ROWS]])
        numbers = Numbers()
        for line, cells in rows[first:]:
            row = {name: ''.join(cells[place : place + 1]) for name, place in places.items()}
            if _TOTAL.fullmatch(row['video']) and not row.get('class'):
                note('A row of totals was passed over', f'line {line}')
                continue
            with located(f'line {line}'):
                name = catalog.name_for(row['video']) if row['video'] else ''
            try:
                found = _segments(name, row, units, numbers, line, catalog)
            except InputError as error:
                faults.append(f'line {line}: {error}')
                continue
            if found or name in catalog.paths or not catalog.paths:
                segments.setdefault(name, []).extend(found)
            if not found:
                note('Rows with no times name a video with no action', f'line {line}: {name!r}')
            subset = row.get('split') if name in segments else None
            if subset and split_named(subsets.setdefault(name, subset)) != split_named(subset):
                raise InputError(f'line {line}: {name!r} is in {subsets[name]!r} and {subset!r}')
        if 2 * len(faults) > len(rows) - first or not any(segments.values()):
            raise InputError(faults[0] if faults else 'no row has a video, a start and an end')
        for fault in faults:
            skip(fault)
        numbers.check()
        return SegmentSet.of_named(segments, by_split(subsets))


def _header(cells: list[str]) -> dict[str, int]:
    bare = [_UNIT.sub('', cell.casefold()) for cell in cells]
    places = header_places(bare, (*_COLUMNS, 'duration'))
    return places if 'start' in places and places.keys() & _TIMES[1:] else {}


def _is_plain_row(cells: list[str]) -> bool:
    is_time = [bool(_CLOCK.fullmatch(c)) or Numbers().parse(c, 0) is not None for c in cells[1:3]]
    return is_time == [True, True] and (len(cells) < 5 or split_named(cells[4]) is not None)


def _layout(rows: list[list[str]]) -> tuple[dict[str, int], dict[str, str], int]:
    """Each column's place, the unit of those that state one, and the index of the first row."""
    for index, cells in enumerate(rows):
        if places := _header(cells):
            unread = [
                place for place, cell in enumerate(cells) if cell and place not in places.values()
            ]
            for name in ('video', 'class'):
                # A video's column comes before the times.
                if (
                    name not in places
                    and unread
                    and (name == 'class' or unread[0] < places['start'])
                ):
                    places[name] = unread.pop(0)
                    note(f'The column {cells[places[name]][:40]!r} was taken for {name}')
            if 'video' not in places:
                raise InputError("the header names no column 'video'; add one")
            if unread:
                note(f'Columns were not read: {", ".join(cells[place] for place in unread)}')
            if 'end' in places:
                places.pop('duration', None)
            found = {name: _UNIT.search(cells[place].casefold()) for name, place in places.items()}
            units = {name: unit[1] for name, unit in found.items() if unit and name in _TIMES}
            if 'frame' in units.values():
                note('Frames were taken to count from 0, and an end to be the last frame')
            return places, units, index + 1
        if _is_plain_row(cells):
            if index:
                note('Titles were passed over; columns are video, start, end, label, split')
            return {name: place for place, name in enumerate(_COLUMNS)}, {}, index
    raise InputError('expected rows of video, start, end and label')


def _segments(
    name: str,
    row: dict[str, str],
    units: dict[str, str],
    numbers: Numbers,
    line: int,
    catalog: VideoCatalog,
) -> list[NamedSegment]:
    """The row's segment, or none if it has only a video."""
    if not name:
        raise InputError('it names no video')
    columns = [column for column in _TIMES if column in row]
    if not any(row.get(column) for column in (*columns, 'class')):
        return []
    times = []
    for column in columns:
        cell, unit = row[column], units.get(column, 's')
        if clock := _CLOCK.fullmatch(cell):
            hours, minutes, seconds = (float(part.replace(',', '.')) for part in clock.groups('0'))
            times.append(3600 * hours + 60 * minutes + seconds)
        elif (value := numbers.parse(re.sub(r'\s*s$', '', cell), line)) is None:
            raise InputError(f'{column} is {cell[:40]!r}; write seconds, or a time such as 1:02.5')
        elif unit != 'frame':
            times.append(value * _SECONDS_IN.get(unit, 1))
        elif not 0 <= value <= MAX_SECONDS:
            raise InputError(f'{column} is {cell[:40]!r}, which is no frame')
        elif (time := catalog.facts(name).seconds(int(value) + (column == 'end'))) is None:
            raise InputError(f'the frame rate of {name!r} is unknown; give --videos or --fps')
        else:
            times.append(time)
    start, end = times[0], sum(times) if 'duration' in row else times[1]
    if not 0 <= start < end <= MAX_SECONDS:
        raise InputError(f'a segment from {start:g} to {end:g} s must start from 0, and end later')
    if start >= (duration := catalog.duration(name) or MAX_SECONDS):
        raise InputError(f'it starts at {start:g} s, but {name!r} ends at {duration:g} s')
    if not (label := ' '.join(row.get('class', '').split())):
        note(f'Segments with no label are called {UNNAMED!r}', f'line {line}')
    return [(start, end, label)]
