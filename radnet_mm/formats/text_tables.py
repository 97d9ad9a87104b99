"""Rows of text as programs and spreadsheets save them."""

import csv
import io
import math
import re
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import MAX_BOXES, MAX_PIXELS
from radnet_mm.formats.notes import note, skip
from radnet_mm.formats.reading import PathLike, read_bytes

_COMMA_DECIMAL = re.compile(r'[-+]?\d*,\d+([eE][-+]?\d+)?')
_COMMA_THOUSANDS = re.compile(r'[-+]?[1-9]\d{0,2},\d{3}')
_SAMPLE_LINES = 50
# How headers spell each column, in letters and digits alone. An earlier spelling wins.
_SPELLINGS = {
    'video': 'video videoid videoname clip clipid clipname sequence filename file',
    'frame': 'frame frameid frameno framenum framenumber frameindex frameidx fn',
    'time': 'time timestamp middleframetimestamp seconds second sec',
    'track': 'track trackid trackerid person personid actor actorid objectid entityid identity id',
    'class': 'action actionid actionname class classid classname cls label labelid category',
    'score': 'score confidence conf',
    'keep': 'keep flag notignored consider',
    'split': 'split subset',
    'x1': 'x1 xmin xtl left bbleft bboxleft bboxx x',
    'y1': 'y1 ymin ytl top bbtop bboxtop bboxy y',
    'x2': 'x2 xmax xbr right',
    'y2': 'y2 ymax ybr bottom',
    'cx': 'cx xc xcenter xcentre centerx centrex',
    'cy': 'cy yc ycenter ycentre centery centrey',
    'width': 'w bbwidth bboxwidth bboxw width',
    'height': 'h bbheight bboxheight bboxh height',
    'start': 'start starttime tstart tinit begin begintime onset from',
    'end': 'end endtime tend stop stoptime finish offset to',
}
BOX_COLUMNS = ('x1', 'y1', 'x2', 'y2', 'cx', 'cy', 'width', 'height')
_NAME_COLUMNS = ('video', 'split')
_OPTIONAL_UNDER_A_HEADER = ('track', 'score', 'keep', 'split')


def read_rows(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and trimmed cells of each row that is not blank."""
    text = read_bytes(path, may_be_empty=True).decode()
    if max(text.count('\n'), text.count('\r')) > MAX_BOXES:
        raise InputError(f'the file passes the limit of {MAX_BOXES:,} lines; split it')
    lines = io.StringIO(text, newline=None)
    separator = _separator(list(islice(filter(str.strip, lines), _SAMPLE_LINES)))
    lines.seek(0)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = row[0].split() if separator == '\t' and len(row) == 1 else row
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f'line {reader.line_num}: {error}; check its quotes') from None


def _separator(lines: list[str]) -> str:
    """The separator of most lines. A comma may be a decimal mark, so it has the weakest claim."""
    votes: Counter[str] = Counter()
    for line in reversed(lines):
        bare = re.sub(r'"[^"]*"', '""', line[:4096]).strip('\r\n ')
        # A tab also stands for runs of spaces.
        spaced = ',' not in bare or re.fullmatch(r'[\d.,]*\d( +-?\d[\d.,]*){4,}', bare)
        marks = [mark for mark in '\t;|' if mark in bare]
        votes[marks[0] if marks else '\t' if spaced else ','] += 1
    return max(votes, key=votes.__getitem__, default=',')


class Numbers:
    """Parses one file's numbers, whose decimal mark is a point or a comma throughout."""

    def __init__(self) -> None:
        self._with_point = ''
        self._with_comma = ''
        self._comma_is_decimal = False

    def parse(self, cell: str, line: int) -> float | None:
        """The finite number in `cell`, if it holds one."""
        try:
            value = float(cell)
            if not self._with_point and '.' in cell:
                self._with_point = f'{cell} on line {line}'
        except ValueError:
            if not _COMMA_DECIMAL.fullmatch(cell):
                return None
            value = float(cell.replace(',', '.'))
            self._with_comma = self._with_comma or f'{cell} on line {line}'
            self._comma_is_decimal |= not _COMMA_THOUSANDS.fullmatch(cell)
        return value if math.isfinite(value) else None

    def check(self) -> None:
        """Once all are parsed, refuse a file in which a mark could separate thousands."""
        if self._with_comma and (self._with_point or not self._comma_is_decimal):
            beside = f', beside {self._with_point},' if self._with_point else ''
            raise InputError(
                f'the number {self._with_comma}{beside} is ambiguous; '
                'use one decimal mark and no thousands separator'
            )


@dataclass
class NumberTable:
    """N rows.

    Attributes:
        lines: (N,) their line numbers.
        columns: (N,) float64 for each column that was read; NaN where an optional cell is empty.
        names: For each column of text, the names that its numbers index.
        headed: The columns that a header names.
        width: The most cells in a row.
    """

    lines: np.ndarray
    columns: dict[str, np.ndarray]
    names: dict[str, list[str]]
    headed: Collection[str]
    width: int

    def __getitem__(self, column: str) -> np.ndarray:
        if column not in self.columns:
            raise InputError(f'the header names no column {column!r}; add or rename one')
        return self.columns[column]

    @property
    def videos(self) -> list[str]:
        return [self.names['video'][index] for index in self['video'].astype(int)]

    @property
    def values(self) -> np.ndarray:
        """(N, C) the columns but `video`, in the order in which they were asked for."""
        return np.column_stack([self[name] for name in self.columns if name != 'video'])

    def fill(self, column: str, default: float) -> None:
        """Give an optional column a value where it has none."""
        values = self.columns.get(column, np.full(len(self.lines), default))
        self.columns[column] = np.where(np.isnan(values), default, values)

    def select(self, rows: np.ndarray) -> None:
        self.lines = self.lines[rows]
        self.columns = {name: values[rows] for name, values in self.columns.items()}

    def require(self, holds: np.ndarray | np.bool_, rule: str) -> None:
        """Skip the rows on which (N,) `holds` is false. If most are, the file is misunderstood."""
        if holds.all():
            return
        faulty = self.lines[~holds]
        if 2 * len(faulty) > len(self.lines):
            raise InputError(f'line {faulty[0]}: {rule}')
        for line in faulty:
            skip(f'line {line}: {rule}')
        self.select(np.asarray(holds))

    def require_whole(self, column: str, least: int, most: int) -> None:
        values = self[column]
        self.require(
            (values >= least) & (values <= most) & (np.floor(values) == values),
            f'the {column} must be a whole number from {least} to {most:,}',
        )

    def require_boxes(self) -> None:
        """Add the column `box`, (N, 4) corners, from corners, or a corner or centre and a size."""
        given = [self[name] for name in BOX_COLUMNS if name in self.columns] or [self['x1']]
        self.require((np.abs(given) <= MAX_PIXELS).all(axis=0), 'the box is too large')
        sides = []
        for low, high, centre, size in (BOX_COLUMNS[::2], BOX_COLUMNS[1::2]):
            is_centred = centre in self.columns and low not in self.columns
            first = self[centre] - self[size] / 2 if is_centred else self[low]
            sides.append([first, self[high] if high in self.columns else first + self[size]])
        boxes = self.columns['box'] = np.array(sides).T.reshape(-1, 4)
        self.require((boxes[:, 2:] >= boxes[:, :2]).all(axis=1), 'the box has a negative size')


def header_places(cells: list[str], columns: Sequence[str] = tuple(_SPELLINGS)) -> dict[str, int]:
    """Where a line names each of `columns`; nothing unless it names enough to be a header."""
    words = [re.sub(r'\(.*\)|\[.*\]|[\W_]', '', cell.casefold()) for cell in cells]
    places = {
        column: found[0]
        for column in columns
        if (found := [words.index(w) for w in _SPELLINGS.get(column, column).split() if w in words])
    }
    return places if len(places) >= min(3, len(columns) - 1) else {}


def read_number_table(
    path: PathLike, columns: Sequence[str], required: int, others: Sequence[str] = ()
) -> NumberTable:
    """Read rows of `columns`, of which the first `required` must be filled.

    A header may give them in any order, and may name any of `others` too. Titles are passed over.
    """
    places = {name: place for place, name in enumerate(columns)}
    optional: Sequence[str] = columns[required:]
    header: list[str] = []
    numbers = Numbers()
    lines, values = array('q'), array('d')
    indices: dict[str, dict[str, int]] = {name: {} for name in _NAME_COLUMNS}
    headings, width, faults, first_fault = 0, 0, 0, ''
    for line, cells in read_rows(path):
        if not width and headings < _SAMPLE_LINES and _is_heading(cells, columns[:required]):
            headings += 1
            cells = cells[cells[0] == '#' and len(cells) > required :]
            if found := _follow_header(cells, columns[:required], [*columns, *others]):
                header, places, optional = cells, found, (*optional, *_OPTIONAL_UNDER_A_HEADER)
            else:
                note(f'Titles were passed over; columns are {", ".join(columns)}', f'line {line}')
            continue
        if header and not width:
            for name in {'class', 'track'} & places.keys():
                if any(re.search(r'[^\W\d_eE]', cell) for cell in cells[places[name] :][:1]):
                    indices[name] = {}
        width = max(width, len(cells))
        row = []
        for name, place in places.items():
            cell = cells[place] if place < len(cells) else ''
            if not cell:
                value = math.nan if name in optional else None
            elif name in indices:
                value = indices[name].setdefault(cell, len(indices[name]))
            else:
                value = numbers.parse(cell, line)
            if value is None:
                needed = ', '.join(each for each in places if each not in optional)
                fault = f'{name} is {cell[:40]!r}, not a number' if cell else f'expected {needed}'
                skip(f'line {line}: {fault}')
                faults, first_fault = faults + 1, first_fault or f'line {line}: {fault}'
                break
            row.append(value)
        else:
            lines.append(line)
            values.extend(row)
    if faults > len(lines) or (headings and not header and not lines):
        raise InputError(first_fault or f'no line holds {", ".join(columns[:required])}')
    numbers.check()
    titles = [header[n] if n < len(header) else str(n + 1) for n in range(width)]
    if unread := [title for n, title in enumerate(titles) if title and n not in places.values()]:
        note(f'Columns were not read: {", ".join(unread[:_SAMPLE_LINES])}')
    table = dict(zip(places, np.array(values).reshape(-1, len(places)).T))
    names = {name: list(found) for name, found in indices.items() if name in places}
    headed = header_places(header, [*columns, *others]) if header else {}
    return NumberTable(np.array(lines, np.int64), table, names, headed, width)


def _is_heading(cells: list[str], required: Sequence[str]) -> bool:
    numeric = sum(Numbers().parse(cell, 0) is not None for cell in cells)
    return 2 * numeric < sum(name not in _NAME_COLUMNS for name in required)


def _follow_header(cells: list[str], required: Sequence[str], wanted: list[str]) -> dict[str, int]:
    """The place of each column. One that the header spells unknowably keeps its usual place."""
    places = header_places(cells, wanted)
    for place, name in enumerate(required[: len(cells)] if places else ()):
        has_other_form = name in BOX_COLUMNS and len(places.keys() & BOX_COLUMNS) >= 4
        if not (name in places or has_other_form or place in places.values()) and cells[place]:
            note(f'The column {cells[place][:40]!r} was taken for {name}')
            places[name] = place
    return {name: places[name] for name in wanted if name in places}
