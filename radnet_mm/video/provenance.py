"""What a video's result was made from, so that a stale one is never used."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file, file_hash, state_path


class Fingerprint(NamedTuple):
    """A hash of some content, and one of its sizes and dates, which is far quicker to check."""

    content: str
    stamp: str


def fingerprint(path: Path, known: Fingerprint | None = None) -> Fingerprint:
    """Of a file, or of the files in a folder. They are read only if `known` has another stamp."""
    try:
        states = [file.stat() for file in _files(path)]
        stamp = digest([(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in states])
        return known if known and known.stamp == stamp else _read_fingerprint(path, stamp)
    except OSError as error:
        raise InputError(f'{path}: cannot be read ({error.strerror})') from error


@lru_cache(64)  # One HDF5 file holds many videos.
def _read_fingerprint(path: Path, stamp: str) -> Fingerprint:
    named = [(os.fsencode(file.relative_to(path)), file_hash(file)) for file in _files(path)]
    return Fingerprint(digest(named), stamp)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    with os.scandir(path) as entries:
        names = sorted(each.name for each in entries if each.is_file() and each.name[0] != '.')
    return [path / name for name in names]


def encode(value: Any) -> bytes:
    """Plain data, dataclasses and arrays as MessagePack."""

    def plain(array: np.ndarray | np.generic) -> Any:
        is_scalar = isinstance(array, np.generic)
        return array.item() if is_scalar else (array.dtype.str, array.shape, array.tobytes())

    return msgspec.msgpack.encode(value, enc_hook=plain)


def decode(content: bytes, shape: Any) -> Any:
    """What `encode` was given, which is of the type `shape`."""

    def array(_: type, plain: list) -> np.ndarray:
        return np.frombuffer(plain[2], plain[0]).reshape(plain[1]).copy()

    return msgspec.msgpack.decode(content, type=shape, dec_hook=array)


def digest(value: Any) -> str:
    """A hash of anything that `encode` takes."""
    return hashlib.sha256(encode(value)).hexdigest()


class Provenance(msgspec.Struct):
    """The record of one finished video.

    Attributes:
        settings, inputs: Digests of what all videos share, and of this one's labels or the like.
        output: Of the video's own file or folder, if it has one that is not being made again.
        damage: What was wrong with the video, which was used nevertheless.
        result: From `encode`.
    """

    settings: str
    inputs: str
    source_path: bytes
    source: Fingerprint
    output: Fingerprint | None
    damage: str | None
    result: bytes

    @staticmethod
    def place(output: Path) -> Path:
        """Where the record of a video's own file or folder is."""
        return state_path(output, 'provenance')

    @staticmethod
    def read(place: Path) -> 'Provenance | None':
        """The record, unless it is absent or broken."""
        try:
            return decode(place.read_bytes(), Provenance)
        except (OSError, msgspec.DecodeError):
            return None

    def write(self, place: Path) -> None:
        with atomic_file(place) as partial:
            partial.write_bytes(encode(self))


def is_stale(output: Path, settings: Any) -> bool:
    """Whether an output is known to come from other settings, or from a video since replaced."""
    known = Provenance.read(Provenance.place(output))
    if known is None:
        return False
    video = Path(os.fsdecode(known.source_path))
    is_replaced = (
        video.exists() and fingerprint(video, known.source).content != known.source.content
    )
    return is_replaced or known.settings != digest(settings)
