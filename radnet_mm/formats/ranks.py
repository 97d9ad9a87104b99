"""The CSV of camera-motion ranks."""

import re

from radnet_mm.errors import InputError
from radnet_mm.formats.reading import PathLike, located
from radnet_mm.formats.text_tables import Numbers, read_rows

# Writers put an apostrophe before a name that a spreadsheet would take for a formula.
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@'])")


def read_ranks(path: PathLike) -> dict[str, float]:
    """Each video's rank, from the columns headed `video` and `rank`. An empty rank is no rank."""
    with located(path):
        rows = read_rows(path)
        for _, cells in rows:
            header = [cell.casefold() for cell in cells]
            if 'video' in header and 'rank' in header:
                break
        else:
            raise InputError('no header line names the columns video and rank')
        columns = header.index('video'), header.index('rank')
        numbers = Numbers()
        ranks: dict[str, float] = {}
        for line, cells in rows:
            name, cell = (cells[column] if column < len(cells) else '' for column in columns)
            if not cell:
                continue
            if not name:
                raise InputError(f'line {line}: the video has no name')
            rank = numbers.parse(cell, line)
            if rank is None:
                raise InputError(f'line {line}: the rank {cell[:40]!r} is not a number')
            name = _FORMULA_GUARD.sub('', name)
            if ranks.setdefault(name, rank) != rank:
                raise InputError(f'line {line}: {name!r} already has another rank')
        numbers.check()
        if not ranks:
            raise InputError('no video is ranked')
        return ranks
