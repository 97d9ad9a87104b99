"""Rows of text as programs and spreadsheets save them."""

import csv
import io
import math
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import MAX_BOXES
from radnet_mm.formats.reading import PathLike, read_bytes

_COMMA_DECIMAL = re.compile(r'[-+]?\d*,\d+([eE][-+]?\d+)?')
_COMMA_THOUSANDS = re.compile(r'[-+]?[1-9]\d{0,2},\d{3}')
_SAMPLE_LINES = 50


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


class NumberTable(NamedTuple):
    """N rows.

    Attributes:
        lines: (N,) their line numbers.
        videos: Each row's first cell, if the first column is called 'video'.
        values: (N, C) float64, the other columns; NaN where an optional cell is absent.
    """

    lines: np.ndarray
    videos: list[str]
    values: np.ndarray

    def require(self, holds: np.ndarray | np.bool_, rule: str) -> None:
        """Name the first line on which (N,) `holds` is false."""
        if not holds.all():
            raise InputError(f'line {self.lines[np.argmin(holds)]}: {rule}')

    def require_whole(self, column: int, what: str, least: int, most: int) -> np.ndarray:
        """One column as int64."""
        values = self.values[:, column]
        self.require(
            (values >= least) & (values <= most) & (np.floor(values) == values),
            f'the {what} must be a whole number from {least} to {most:,}',
        )
        return values.astype(np.int64)


def read_number_table(path: PathLike, columns: Sequence[str], required: int) -> NumberTable:
    """Read rows of `columns`, of which the first `required` must be filled; later ones are ignored.

    Title and header lines above the first row are skipped.
    """
    named = int(columns[0] == 'video')
    numbers = Numbers()
    lines, values, videos = array('q'), array('d'), []
    distinct: dict[str, str] = {}
    headings = 0
    for line, cells in read_rows(path):
        if not lines and headings < _SAMPLE_LINES and _is_heading(cells, required - named):
            _check_order(cells, columns, line)
            headings += 1
            continue
        if len(cells) < required or not cells[0]:
            raise InputError(f'line {line}: expected {", ".join(columns[:required])}')
        for place in range(named, len(columns)):
            cell = cells[place] if place < len(cells) else ''
            value = numbers.parse(cell, line) if cell or place < required else math.nan
            if value is None:
                raise InputError(f'line {line}: {columns[place]} is {cell[:40]!r}, not a number')
            values.append(value)
        lines.append(line)
        if named:
            videos.append(distinct.setdefault(cells[0], cells[0]))
    if headings and not lines:
        raise InputError(f'no line holds {", ".join(columns[:required])}')
    numbers.check()
    return NumberTable(np.array(lines), videos, np.array(values).reshape(-1, len(columns) - named))


def _is_heading(cells: list[str], numeric_columns: int) -> bool:
    return 2 * sum(Numbers().parse(cell, 0) is not None for cell in cells) < numeric_columns


def _check_order(header: list[str], columns: Sequence[str], line: int) -> None:
    names = [cell.casefold() for cell in header]
    known = [(place, name) for place, name in enumerate(names) if name in columns]
    if len(known) > 2 and any(columns.index(name) != place for place, name in known):
        raise InputError(f'line {line}: put the columns in the order {", ".join(columns)}')
