"""What every reader needs: a file's bytes, checked numbers, and errors that say where."""

import codecs
import math
import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.limits import MAX_FRAMES, MAX_LABEL_FILE_BYTES, MAX_PIXELS, LimitError
from radnet_mm.formats.notes import current_notes, skip

PathLike = str | os.PathLike[str]


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, a video, a line) before any fault or note of the block."""
    notes = current_notes.get()
    places = notes.place if notes else []
    places.append(str(place))
    try:
        yield
    except (InputError, msgspec.DecodeError) as error:
        # A lazily read file names itself, and may be used within a block that names it too.
        message = str(error).removeprefix(f'{place}: ')
        kind = LimitError if isinstance(error, LimitError) else InputError
        raise kind(f'{place}: {message}') from None
    except OSError as error:
        raise InputError(f'{place}: {error.strerror or error}') from None
    except UnicodeError:
        raise InputError(f'{place}: this is not UTF-8 text; save it as UTF-8') from None
    except RecursionError:
        raise InputError(f'{place}: values are nested too deeply') from None
    finally:
        places.pop()


@contextmanager
def record(place: object) -> Iterator[None]:
    """As `located`, for a part of the labels that is skipped if it is faulty."""
    try:
        with located(place):
            yield
    except LimitError:
        raise
    except InputError as error:
        skip(str(error))


def check_size(size: int, limit: int = MAX_LABEL_FILE_BYTES) -> None:
    if size > limit:
        raise InputError(f'{size:,} bytes is over the limit of {limit:,}; split the file')


def read_bytes(
    path: PathLike, limit: int = MAX_LABEL_FILE_BYTES, may_be_empty: bool = False
) -> bytes:
    """A file's content, without any UTF-8 byte order mark."""
    check_size(Path(path).stat().st_size, limit)
    content = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
    if not content and not may_be_empty:
        raise InputError('the file is empty')
    return content


def read_part(path: PathLike, place: slice) -> bytes:
    with Path(path).open('rb') as file:
        file.seek(place.start)
        return file.read(place.stop - place.start)


def decode_json(content: bytes | msgspec.Raw, shape: Any) -> Any:
    """Parse JSON into the type `shape`. Numbers may be written as 3, 3.0 or "3"."""
    try:
        return msgspec.json.decode(content, type=shape, strict=False)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        raise InputError(f'this is not whole JSON in UTF-8 ({error})') from None


def checked_boxes(boxes: np.ndarray) -> np.ndarray:
    """(N, 4) corners as a new float32 array."""
    faulty = ~(np.abs(boxes) <= MAX_PIXELS)
    if faulty.any():
        box = boxes[faulty.any(axis=1)][0].tolist()
        raise InputError(f'box {box} must hold finite pixel positions, at most {MAX_PIXELS:,}')
    return np.array(boxes, np.float32, order='C')


def checked_frames(frames: np.ndarray, first: int = 0) -> np.ndarray:
    """(N,) frame numbers that count from `first`, as int64 that count from 0."""
    faulty = ~((frames >= first) & (frames < MAX_FRAMES + first) & (np.floor(frames) == frames))
    if faulty.any():
        raise InputError(
            f'frame {float(frames[faulty][0]):.12g} must be a whole number '
            f'from {first} to {MAX_FRAMES + first - 1:,}'
        )
    return frames.astype(np.int64) - first


def checked_count(value: object, what: str, most: int, least: int = 0) -> int:
    """A whole number from `least` to `most`, given as any kind of number."""
    if not isinstance(value, (int, float, np.integer, np.floating)):
        raise InputError(f'{what} must be a number, not {type(value).__name__}')
    if not least <= value <= most or value != int(value):
        shown = f', not {value:.12g}' if -(2**63) < value < 2**63 else ''
        raise InputError(f'{what} must be a whole number from {least} to {most:,}{shown}')
    return int(value)


def parse_number(text: str | None, what: str) -> float:
    try:
        value = float(text or '')
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        shown = 'missing' if text is None else f'{text[:40]!r}, not a number'
        raise InputError(f'{what} is {shown}')
    return value


def parse_count(text: str, what: str, most: int, least: int = 0) -> int:
    return checked_count(parse_number(text, what), what, most, least)


def check_names(classes: list[str], splits: dict[str, list[str]], videos: Container[str]) -> None:
    """Refuse a class that is listed twice, and a split that lists an unknown video."""
    seen = set()
    for name in classes:
        if name in seen:
            raise InputError(f'class {name!r} is listed twice')
        seen.add(name)
    for split, names in splits.items():
        for name in names:
            if name not in videos:
                raise InputError(f'split {split!r} lists {name!r}, which is not among the videos')


def named_inside(folder: Path, name: str) -> Path:
    """The path that a video's name gives under `folder`, out of which it may not lead."""
    # Windows paths split at either slash, and know drives too.
    if PureWindowsPath(name).anchor or '..' in PureWindowsPath(name).parts:
        raise InputError(f'{folder}: the video name in {name!r} would lead out of this folder')
    return folder / name
