"""Features of long videos: `.npy`, MMAction2's CSV and DAPs' HDF5, and the record beside them."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.files import write_whole
from radnet_mm.formats.limits import MAX_FRAMES
from radnet_mm.formats.reading import PathLike, decode_json, located, read_bytes
from radnet_mm.formats.text_tables import Numbers, read_rows

SUFFIXES = ('.npy', '.csv')
HDF5_SUFFIXES = ('.h5', '.hdf5')
RECORD_NAME = 'features.json'
MAX_CHANNELS = 65_536
_HDF5_ARRAY = 'c3d_features'
_FORMAT, _VERSION = 'radnet-features', 1
_OPEN_FILES = 256


@dataclass(frozen=True)
class Features:
    """One video's (rows, channels) array, read as needed. It can be pickled.

    Attributes:
        group: The video's name within an HDF5 file.
    """

    path: Path
    group: str | None = None

    def __str__(self) -> str:
        return f'{self.path}, video {self.group!r}' if self.group else str(self.path)

    def __len__(self) -> int:
        return self._array().shape[0]

    @property
    def channels(self) -> int:
        return self._array().shape[1]

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return rows as a new float32 array; those past the end are zeros."""
        array = self._array()
        rows = np.zeros((stop - start, array.shape[1]), np.float32)
        with located(self):
            found = array[start:stop]
            rows[: len(found)] = found
            if not np.isfinite(rows).all():
                row = start + int(np.isfinite(rows).all(axis=1).argmin())
                raise InputError(f'row {row} holds a value that is not a finite number')
        return rows

    def chunks(self, size: int) -> Iterator[np.ndarray]:
        """Yield all rows in order, at most `size` at a time."""
        count = len(self)
        for start in range(0, count, size):
            yield self.read(start, min(start + size, count))

    def _array(self) -> Any:
        with located(self):
            status = self.path.stat()
            # A file may be replaced, and HDF5's handles do not survive a fork.
            return _open(self, (status.st_ino, status.st_mtime_ns, os.getpid()))


@lru_cache(_OPEN_FILES)
def _open(features: Features, version: tuple[int, ...]) -> Any:
    suffix = features.path.suffix.lower()
    if suffix == '.csv':
        array = _read_csv(features.path)
    elif features.group is not None:
        array = _open_hdf5(features.path)[features.group][_HDF5_ARRAY]
    else:
        try:
            array = np.lib.format.open_memmap(features.path, 'r')
        except Exception as error:  # NumPy's header parser has many ways to fail.
            raise InputError(f'this is not a whole .npy file of numbers ({error})') from None
    shape = array.shape
    if len(shape) != 2 or not all(shape) or array.dtype.kind not in 'fiu':
        raise InputError(f'expected rows by channels of numbers, not {array.dtype} {shape}')
    if shape[0] > MAX_FRAMES or shape[1] > MAX_CHANNELS:
        raise InputError(f'{shape} passes the limit of {MAX_FRAMES:,} by {MAX_CHANNELS:,}')
    return array


def _open_hdf5(path: Path) -> Any:
    import h5py

    return h5py.File(path, 'r')


def _read_csv(path: Path) -> np.ndarray:
    numbers = Numbers()
    rows: list[np.ndarray] = []
    for line, cells in read_rows(path):
        values = [numbers.parse(cell, line) for cell in cells]
        # pandas names unnamed columns 0, 1, 2, ...
        is_numbered_header = len(cells) > 1 and cells == list(map(str, range(len(cells))))
        if not rows and (2 * values.count(None) > len(values) or is_numbered_header):
            continue
        if None in values:
            raise InputError(f'line {line}: {cells[values.index(None)][:40]!r} is not a number')
        if rows and len(values) != len(rows[0]):
            raise InputError(f'line {line}: has {len(values)} values, not {len(rows[0])}')
        rows.append(np.array(values, np.float32))
    numbers.check()
    return np.array(rows)


def is_feature_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES + HDF5_SUFFIXES and not path.name.startswith('.')


def find_features(source: PathLike) -> dict[str, Features]:
    """Name the videos in a feature file, or by their paths in a folder of such files."""
    root = Path(source)
    if not root.exists():
        raise InputError(f'{root}: no such feature file or folder')
    found = {}
    # Of two files for one video, the .npy comes later and wins.
    for path in filter(is_feature_file, sorted(root.rglob('*')) if root.is_dir() else [root]):
        if path.suffix.lower() in HDF5_SUFFIXES:
            found.update({group: Features(path, group) for group in _hdf5_videos(path)})
        else:
            name = path.relative_to(root if root.is_dir() else root.parent).with_suffix('')
            found[name.as_posix()] = Features(path)
    return found


def _hdf5_videos(path: Path) -> list[str]:
    names: list[str] = []
    with located(path), _open_hdf5(path) as file:
        file.visit(names.append)
    suffix = f'/{_HDF5_ARRAY}'
    videos = [name.removesuffix(suffix) for name in names if name.endswith(suffix)]
    if not videos:
        raise InputError(f'{path}: holds no /VIDEO{suffix}')
    return videos


@dataclass(frozen=True)
class FeatureRecord:
    """How a folder's features were made.

    Attributes:
        encoder: The settings of `FeatureExtractor`, with its tuples marked.
        weights_sha256: Of the encoder's weights, to tell when another is used by mistake.
    """

    seconds_per_row: Annotated[float, msgspec.Meta(gt=0)]
    encoder: dict[str, Any] = field(default_factory=dict)
    weights_sha256: str = ''

    @property
    def identity(self) -> str:
        """Equal for features that may be mixed. Where the weights lie does not matter."""
        return json.dumps(
            asdict(self) | {'encoder': self.encoder | {'weights': None}}, sort_keys=True
        )

    def write(self, folder: Path) -> None:
        entries = {'format': _FORMAT, 'version': _VERSION, **asdict(self)}
        write_whole(folder / RECORD_NAME, json.dumps(entries, indent=1) + '\n')

    @staticmethod
    def parse(content: bytes) -> 'FeatureRecord':
        header = decode_json(content, dict[str, Any])
        if (header.get('format', _FORMAT), header.get('version', _VERSION)) != (_FORMAT, _VERSION):
            raise InputError(f'this release reads only version {_VERSION} of {_FORMAT}')
        return decode_json(content, FeatureRecord)


def find_record(source: PathLike) -> FeatureRecord | None:
    """The record of a feature file or folder: beside it, or in the folder above."""
    path = Path(source).absolute()
    folder = path if path.is_dir() else path.parent
    for record in (folder / RECORD_NAME, folder.parent / RECORD_NAME):
        if record.is_file():
            with located(record):
                return FeatureRecord.parse(read_bytes(record))
    return None
