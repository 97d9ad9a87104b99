"""Names for the classes that MOT, YOWO and AVA files give as numbers."""

import re
from collections.abc import Mapping

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.reading import PathLike, check_names, located, read_bytes

_PBTXT_ITEM = re.compile(r'\{([^{}]*)\}')
_PBTXT_NAME = re.compile(r'\bname:\s*"([^"]+)"')
_PBTXT_ID = re.compile(r'\b(?:label_)?id:\s*(\d{1,9})\b')
_NUMBERED_LINE = re.compile(r'(\d{1,9})\s*:\s*(.+)')


def read_class_names(path: PathLike, first: int) -> dict[int, str]:
    """Read one name a line, counting from `first`; or lines of `3: name`; or AVA's `.pbtxt`."""
    with located(path):
        text = read_bytes(path).decode()
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        items = [(_PBTXT_ID.search(x), _PBTXT_NAME.search(x)) for x in _PBTXT_ITEM.findall(text)]
        names = {int(number[1]): name[1] for number, name in items if number and name}
        if not names:
            numbered = [match for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
            if len(numbered) == len(lines):
                names = {int(match[1]): match[2] for match in numbered}
            else:
                names = dict(enumerate(lines, start=first))
        check_names(list(names.values()), {}, ())
    return dict(sorted(names.items()))


def index_classes(
    numbers: np.ndarray, names: Mapping[int, str] | None
) -> tuple[list[str], np.ndarray]:
    """The class list, and the index into it of each of (N,) class numbers."""
    used = np.unique(numbers).tolist()
    if names is None:
        names = {number: f'class {number}' for number in used}
    for number in used:
        if number not in names:
            raise InputError(f'class {number} has no name among the {len(names)} that are listed')
    return list(names.values()), np.searchsorted(list(names), numbers)
