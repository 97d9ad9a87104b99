"""The file that says what an exported folder holds."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from radnet_mm.errors import InputError

NAME = 'model.json'
VERSION = 1
_MAX_BYTES = 64 << 20
#: ONNX's own limit.
MAX_GRAPH_BYTES = 2 << 30

_Side = Annotated[int, msgspec.Meta(ge=1)]


class _Versioned(msgspec.Struct):
    version: int


class Manifest(_Versioned):
    """All that detecting needs besides the graphs.

    Attributes:
        fps, threshold: The training videos' rate, and the score from which tubes are shown.
        model: The settings of the finder, its camera, its linker and its stages.
        modality: The arguments of `Modality`.
        min_size: As in `StreamVideo`.
        graphs: The SHA-256 of each ONNX file, by its name without the suffix.
        int8: What quantising cost, if the graphs are quantised. It is only for people to read.
    """

    classes: list[str]
    fps: float | None
    threshold: float | None
    model: dict[str, Any]
    modality: tuple[str, str, int]
    min_size: tuple[_Side, _Side] | None
    graphs: dict[str, str] = msgspec.field(default_factory=dict)
    int8: dict[str, Any] | None = None


def is_exported(source: object) -> bool:
    """Whether this names a folder, which no checkpoint is."""
    # A `Path` would raise on a long URL.
    return isinstance(source, str | Path) and os.path.isdir(os.path.expanduser(source))  # noqa: PTH111, PTH112


def read_manifest(folder: Path) -> Manifest:
    if not (folder / NAME).exists():
        raise InputError(
            f'{folder} is a folder without {NAME}. Name a checkpoint, or a detector that '
            '`export_onnx` of release 0.2.0 or later wrote.'
        )
    content = _read_inside(folder, NAME, _MAX_BYTES).removeprefix(b'\xef\xbb\xbf')
    try:
        if (version := msgspec.json.decode(content, type=_Versioned).version) > VERSION:
            raise InputError(f'{folder / NAME}: its format {version} needs a newer radnet_mm')
        return msgspec.json.decode(content, type=Manifest)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InputError(f'{folder / NAME}: {error}') from error


def read_graph(folder: Path, manifest: Manifest, name: str) -> bytes:
    """The content of one of the folder's graphs, if it is the one that was exported."""
    content = _read_inside(folder, f'{name}.onnx', MAX_GRAPH_BYTES)
    if hashlib.sha256(content).hexdigest() != manifest.graphs.get(name):
        raise InputError(
            f'{folder / name}.onnx is damaged, or is not the file that {NAME} was written with. '
            'Copy or export the whole folder again.'
        )
    return content


def _read_inside(folder: Path, name: str, max_bytes: int) -> bytes:
    path = folder / name
    if path.name != name or path.is_symlink():
        raise InputError(f'{path} is a link, or leads out of {folder}; an export has plain files')
    if not path.is_file():
        raise InputError(f'{path} is missing; copy the whole folder')
    if path.stat().st_size > max_bytes:
        raise InputError(f'{path} is larger than {max_bytes >> 20} MiB')
    return path.read_bytes()
