"""Names for the classes that MOT, YOWO and AVA files give as numbers."""

import re
from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from radnet_mm.formats.limits import MAX_CLASSES
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import (
    PathLike,
    check_names,
    decode_json,
    located,
    parse_count,
    read_bytes,
)
from radnet_mm.formats.text_tables import read_rows
from radnet_mm.structures import Tube, TubeSet

#: The attributes or controls of a labelling tool that hold the action, unless a user names others.
ACTION_ATTRIBUTES = ('action', 'actions', 'activity', 'behavior', 'behaviour')
NO_ACTION = ('', '__undefined__', 'none', 'false')
#: The class of ignored people, in formats that have no other way to mark them.
IGNORE_CLASS = 'ignore'

_PBTXT_ITEM = re.compile(r'\{([^{}]*)\}')
_PBTXT_NAME = re.compile(r'\bname:\s*["\'](.+?)["\'](?!\w)')
_PBTXT_ID = re.compile(r'\b(?:label_)?id:\s*(\d{1,9})\b')
_HEADER = re.compile(r'(?i)\W*((action|class|label)[ _]?)?(names?|labels?|class(es)?|category)\W*')
_NUMBERED_LINES = [
    re.compile(r'"?(?P<number>\d{1,9})(\.0)?"?(\s*[:,;=|]\s*|\s+)"?(?P<name>.+?)"?'),
    re.compile(r'"?(?P<name>.+?)"?\s*[:,;=|\t]\s*"?(?P<number>\d{1,9})"?'),
]


def class_name(tube: Tube, classes: list[str]) -> str:
    return IGNORE_CLASS if tube.ignore else classes[tube.label]


class _Item(msgspec.Struct):
    name: str
    id: int | None = None


def read_class_names(path: PathLike, first: int) -> dict[int, str]:
    """Read names that count from `first`, or names with numbers: as lines, JSON or `.pbtxt`."""
    with located(path):
        content = read_bytes(path)
        if re.match(rb'\s*[\[{]\s*["{]', content):
            names = _parse_json(content, first)
        else:
            names = _parse_table(path) or _parse_text(content.decode(), first)
        check_names(list(names.values()), {}, ())
    return dict(sorted(names.items()))


def _parse_json(content: bytes, first: int) -> dict[int, str]:
    found = decode_json(content, list[str | _Item] | dict[str, int | str])
    if isinstance(found, list):
        items = [_Item(each) if isinstance(each, str) else each for each in found]
        return {n if item.id is None else item.id: item.name for n, item in enumerate(items, first)}
    if all(key.isdecimal() for key in found):
        return msgspec.convert(found, dict[int, str], strict=False)
    return {number: name for name, number in msgspec.convert(found, dict[str, int]).items()}


def _parse_table(path: PathLike) -> dict[int, str]:
    """The names under a header that has a column for them and one for their numbers, if any."""
    rows = read_rows(path)
    for _, cells in rows:
        words = [re.sub(r'^(action|class|label|category)[ _]?(?=.)', '', c.lower()) for c in cells]
        numbers = [n for n, word in enumerate(words) if word in ('id', 'index', 'number')]
        texts = [n for n, word in enumerate(words) if word in ('name', 'label', 'class', 'action')]
        if numbers and texts:
            number, text = numbers[0], texts[0]
            return {
                parse_count(row[number], f'the number on line {line}', MAX_CLASSES): row[text]
                for line, row in rows
                if len(row) > max(number, text)
            }
    return {}


def _parse_text(text: str, first: int) -> dict[int, str]:
    items = [(_PBTXT_ID.search(x), _PBTXT_NAME.search(x)) for x in _PBTXT_ITEM.findall(text)]
    if names := {int(number[1]): name[1] for number, name in items if number and name}:
        return names
    lines = list(filter(None, (line.strip().rstrip(',;') for line in text.splitlines())))
    if len(lines) > 1 and _HEADER.fullmatch(lines[0]):
        note(f'The first line, {lines.pop(0)!r}, is a header and no class')
    for pattern in _NUMBERED_LINES:
        matches = filter(None, map(pattern.fullmatch, lines))
        names = {int(match['number']): match['name'] for match in matches}
        if len(set(names.values())) == len(lines):
            return names
    return dict(enumerate(lines, start=first))


def numbered_classes(numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Stand-in names for (N,) class numbers, and the index of each among them."""
    used, labels = np.unique(numbers, return_inverse=True)
    return [f'class {number:.0f}' for number in used], labels


def name_classes(tube_set: TubeSet, names: Mapping[int, str]) -> TubeSet:
    """Replace the stand-in names. Every one of `names` becomes a class, in their order."""
    by_stand_in = {f'class {number}': name for number, name in names.items()}
    renamed = [by_stand_in.get(name, name) for name in tube_set.classes]
    classes = list(dict.fromkeys([*names.values(), *renamed]))
    new_labels = np.array([classes.index(name) for name in renamed], np.int64)
    videos = {name: video.relabelled(new_labels) for name, video in tube_set.videos.items()}
    return replace(tube_set, classes=classes, videos=videos)


def name_classes_from(tube_set: TubeSet, path: PathLike, first: int) -> TubeSet:
    """`name_classes` from a file. A plain list counts from `first`, or from 0 if that is used."""
    if first and 'class 0' in tube_set.classes:
        note('There is a class 0, so a list of names counts from 0', str(path))
        first = 0
    return name_classes(tube_set, read_class_names(path, first))
