"""The table of label formats, and how to tell which of them a file has."""

import pkgutil
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from radnet_mm.errors import InputError, one_of
from radnet_mm.formats.limits import MAX_TUBE_FILE_BYTES
from radnet_mm.formats.reading import check_size, decode_json, located, read_bytes, read_part
from radnet_mm.formats.text_tables import Numbers, header_places, read_rows


class Function(NamedTuple):
    """A reader or writer in this package, imported on use, and the options that it takes."""

    name: str
    options: tuple[str, ...] = ()

    def __call__(self, *arguments: object, options: dict[str, Any]) -> Any:
        function = pkgutil.resolve_name(f'{__package__}.{self.name}')
        return function(*arguments, **{key: options[key] for key in self.options})


class Format(NamedTuple):
    """How a format is read and written, and the ending of an output that means it."""

    read: Function | None
    write: Function | None = None
    suffix: str | None = None
    holds_ignored: bool = True


_TUBES = Function('readers:read_tubes')
_CSV = Function('ava:read_ava', ('catalog', 'format', 'time_offset'))
FORMATS = {
    'tubes': Format(_TUBES, Function('tube_file:write_tube_file'), '.json'),
    'act': Format(_TUBES, Function('act:write_act'), '.pkl', holds_ignored=False),
    'cvat': Format(
        Function('cvat:read_cvat', ('catalog', 'name', 'action_attributes')),
        Function('cvat_writer:write_cvat', ('keyframe_step',)),
        '.xml',
    ),
    'label-studio': Format(
        Function('label_studio:read_label_studio', ('catalog', 'action_attributes'))
    ),
    'mot': Format(
        Function('mot:read_mot', ('catalog', 'name', 'keep_numbers')),
        Function('mot_writer:write_mot'),
    ),
    'yowo': Format(Function('yowo:read_yowo', ('catalog', 'keep_numbers'))),
    'ava': Format(_CSV),
    'multisports': Format(
        _CSV, Function('multisports:write_submission', ('annotation_file',)), holds_ignored=False
    ),
    'csv': Format(_CSV, Function('tube_csv:write_tube_csv'), '.csv'),
    'events': Format(None, Function('tube_csv:write_event_csv'), holds_ignored=False),
}
READABLE = [name for name, each in FORMATS.items() if each.read]
WRITABLE = [name for name, each in FORMATS.items() if each.write]

_SPANS = 'time spans with no boxes, which `score` and `read_segment_labels` read'
# What the start of a file shows of formats that are well known, but not read here.
_UNSUPPORTED = {
    rb'"vid_list"|"anchor_id"|VGG Image Annotator': 'VIA3',
    rb'_via_|shape_attributes': 'VIA2',
    rb'"data_row"|"DataRow ID"': 'Labelbox',
    rb'darwin-json|"slots"\s*:': "V7's Darwin JSON",
    rb'"figures"\s*:': 'Supervisely',
    rb'"label_hash"': 'Encord',
    rb'"box2d"': 'Scalabel (BDD100K)',
    rb'"shape_type"|"imagePath"': 'LabelMe',
    rb'"dm_format_version"|"label_id"\s*:': 'Datumaro',
    rb'"image_id"\s*:|"images"\s*:\s*\[|"segmentations"': 'COCO JSON',
    rb'<annotation[\s>]': 'Pascal VOC',
    rb'<ANNOTATION_DOCUMENT': 'ELAN',
    rb'^MATLAB ': "MATLAB's format",
}
_HEAD, _SAMPLE_ROWS = slice(0, 1 << 16), 20
_CONTROL = re.compile(rb'"(videorectangle|timelinelabels)"')


def format_to_write(path: Path, chosen: str | None = None) -> str:
    by_suffix = {each.suffix: name for name, each in FORMATS.items() if each.suffix}
    if not (chosen := chosen or by_suffix.get(path.suffix.lower())):
        raise InputError(f'{path} ends in none of {", ".join(by_suffix)}; give --to')
    return one_of(WRITABLE, chosen, 'the format to write')


def detect_format(path: Path) -> str:
    """One of `FORMATS`. 'ava' stands for MultiSports' CSV too, which its reader tells apart."""
    suffix = path.suffix.lower()
    with located(path):
        if path.is_dir():
            from radnet_mm.formats.mot import find_mot_files  # It loads the video readers.

            return 'mot' if find_mot_files(path) else 'yowo'
        head = read_part(path, _HEAD)
        if suffix in ('.pkl', '.pickle') or b'"radnet-tubes"' in head:
            return 'tubes'
        if suffix == '.zip' or (suffix == '.xml' and b'<annotations' in head):
            return 'cvat'
        if _CONTROL.search(head):
            return 'label-studio'
        for mark, name in _UNSUPPORTED.items():
            if re.search(mark, head):
                raise InputError(
                    f'this is {name}, which is not supported; export the boxes as "CVAT for '
                    'video 1.1", or as a CSV headed video,frame,track,x1,y1,x2,y2,action'
                )
        if suffix == '.xml':
            return 'cvat'
        if suffix == '.json':
            return _json_format(path)
        check_size(path.stat().st_size)
        if suffix not in ('.txt', '.csv', '.tsv'):
            raise InputError('expected .json, .pkl, .xml, .zip, .txt or .csv; or give --format')
        return _text_format(path)


def _json_format(path: Path) -> str:
    content = read_bytes(path, MAX_TUBE_FILE_BYTES)
    top = decode_json(content, list[msgspec.Raw] | dict[str, msgspec.Raw])
    if b'"radnet-tubes"' in content:
        return 'tubes'
    if re.search(rb'"segment"\s*:', content):
        raise InputError(f"this is ActivityNet's JSON: {_SPANS}")
    if isinstance(top, list) or 'data' in top:
        return 'label-studio'
    raise InputError(
        'this JSON is neither a Label Studio export nor a tube file, which has '
        '"format": "radnet-tubes"; no other is supported'
    )


def _text_format(path: Path) -> str:
    rows = [cells for _, cells in islice(read_rows(path), _SAMPLE_ROWS)]
    if not rows:
        raise InputError('the file is empty')
    header = next(filter(None, map(header_places, rows)), {})
    # Later rows win a tie, since the first may be a title.
    columns = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    typical = next(cells for cells in reversed(rows) if len(cells) == columns)
    is_number = [Numbers().parse(cell, 0) is not None for cell in typical]
    if 3 <= columns <= 5 and not is_number[0] and all(is_number[1:3]):
        raise InputError(f"these are rows like THUMOS14's: {_SPANS}")
    if 'video' in header or 'time' in header or 'frame' in header:
        return 'mot' if 'frame' in header and 'video' not in header else 'ava'
    if columns >= 7 and (not is_number[0] or (columns == 8 and path.suffix.lower() != '.txt')):
        return 'ava'
    return 'yowo' if columns == 5 else 'mot'
