"""Tells which format a label file has."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.formats.mot import find_mot_files
from radnet_mm.formats.reading import check_size, located
from radnet_mm.formats.text_tables import Numbers, read_rows

# A tube file is an object; Label Studio exports a list of tasks, or one task.
_LABEL_STUDIO = re.compile(rb'(\xef\xbb\xbf)?\s*(\[|\{.*"videorectangle")', re.DOTALL)
_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 16, 20


def detect_format(path: Path) -> str:
    """One of `convert`'s formats, or 'csv' for a file that is either AVA's or MultiSports'."""
    suffix = path.suffix.lower()
    with located(path):
        if path.is_dir():
            return 'mot' if find_mot_files(path) else 'yowo'
        if suffix in ('.pkl', '.pickle'):
            return 'tubes'
        if suffix in ('.xml', '.zip'):
            return 'cvat'
        if suffix == '.json':
            with path.open('rb') as file:
                return 'label-studio' if _LABEL_STUDIO.match(file.read(_SAMPLE_BYTES)) else 'tubes'
        check_size(path.stat().st_size)
        if suffix not in ('.txt', '.csv', '.tsv'):
            raise InputError('expected .json, .pkl, .xml, .zip, .txt or .csv; or give --format')
        rows = [cells for _, cells in islice(read_rows(path), _SAMPLE_ROWS)]
        if not rows:
            raise InputError('the file is empty')
        # Later rows win a tie, since the first may be a title.
        columns = Counter(map(len, reversed(rows))).most_common(1)[0][0]
        typical = next(cells for cells in reversed(rows) if len(cells) == columns)
        is_named = Numbers().parse(typical[0], 0) is None
        if columns >= 8 and (is_named or (columns == 8 and suffix != '.txt')):
            return 'csv'
        return 'yowo' if columns == 5 else 'mot'
