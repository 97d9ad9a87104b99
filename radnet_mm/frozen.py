"""The files of frozen pretrained networks: fetching them, and knowing them again by hash.

An address is `hf://OWNER/REPOSITORY[@REVISION]` or a folder, for a `transformers` model; or a
path, URL or `hf://` address of one file of weights.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import numpy as np
import torch

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file, file_hash
from radnet_mm.weights import HUB_ADDRESS, HUB_PREFIX, local_copy

# Data only: no pickles, and no code.
_NEEDED = ('config.json', 'preprocessor_config.json', '*.safetensors')
_READ = (*_NEEDED, '*.safetensors.index.json', 'tokenizer.json', 'tokenizer_config.json')


def fetch(*addresses: str) -> list[Path]:
    """The folder or file of each address. One message names all that cannot be downloaded."""
    paths, faults = [], {}
    for address in dict.fromkeys(addresses):
        try:
            paths.append(_local_path(address))
        except _NotDownloadedError as error:
            faults[address] = str(error)
    if faults:
        raise InputError(_how_to_fetch(faults))
    return paths


@dataclass(frozen=True)
class Pin:
    """What a checkpoint records of a network that it does not store.

    Attributes:
        revision: The commit, for an address on Hugging Face.
        files: The SHA-256 of each file, by name.
    """

    address: str
    revision: str | None
    files: dict[str, str]

    @classmethod
    def of(cls, address: str) -> 'Pin':
        (path,) = fetch(address)
        revision = None
        if address.startswith(HUB_PREFIX):
            revision = next(
                up for up in (path, *path.parents) if up.parent.name == 'snapshots'
            ).name
        return cls(address, revision, _hashes(path))

    def __post_init__(self) -> None:
        if not self.files or any(Path(name).name != name or name[:1] in '.' for name in self.files):
            raise ValueError(f'{list(self.files)} are not the names of files')

    @property
    def source(self) -> str:
        """The address of just these files: where they were unpacked, or else their revision."""
        if all((self._unpacked / name).is_file() for name in self.files):
            return str(self._unpacked / (next(iter(self.files)) if len(self.files) == 1 else ''))
        if not (self.revision and (parts := _hub_parts(self.address))):
            return self.address
        file = f'/{parts["file"]}' if parts['file'] else ''
        return f'{HUB_PREFIX}{parts["repository"]}@{self.revision}{file}'

    def locate(self) -> Path:
        """The folder or file, checked by hash."""
        (path,) = fetch(self.source)
        found = _hashes(path)
        for name in found | self.files:
            if found.get(name) != self.files.get(name):
                raise InputError(
                    f'{path}: {name} is not the file of {self.address} that this model was fitted '
                    'with. Put that file back, or fit the model anew.'
                )
        return path

    def pack(self) -> dict[str, torch.Tensor]:
        """The bytes of each file, by its hash."""
        files = _files_in(self.locate())
        return {self.files[f.name]: torch.from_numpy(np.fromfile(f, np.uint8)) for f in files}

    def unpack(self, packed: Mapping[str, torch.Tensor]) -> None:
        """Keep what `pack` gave in PyTorch's cache, since `transformers` reads folders."""
        for name, digest in self.files.items():
            if digest in packed and not (self._unpacked / name).exists():
                content = packed[digest].numpy().data
                if hashlib.sha256(content).hexdigest() != digest:
                    raise InputError(f'The bundled {name} of {self.address} is damaged')
                with atomic_file(self._unpacked / name) as partial:
                    partial.write_bytes(content)

    @property
    def _unpacked(self) -> Path:
        key = hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:16]
        return Path(torch.hub.get_dir(), 'checkpoints', f'frozen-{key}')


class _NotDownloadedError(Exception):
    pass


def _hub_parts(address: str) -> dict | None:
    parts = address.startswith(HUB_PREFIX) and HUB_ADDRESS.fullmatch(address[len(HUB_PREFIX) :])
    return parts.groupdict() if parts else None


def _local_path(address: str) -> Path:
    parts = _hub_parts(address)
    if parts and not parts['file']:
        path = _snapshot(parts['repository'], parts['revision'])
    else:
        path = local_copy(address)
    if not path.exists():
        raise InputError(f'{address}: no such model; a name on Hugging Face starts with hf://')
    if path.is_dir() and (lacking := _lacking(path)):
        raise InputError(f'{address} has no {lacking}, so it is no model of `transformers`')
    return path


def _snapshot(repository: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    # Asking the hub whether a cached model is current would delay every start.
    cached = try_to_load_from_cache(repository, _NEEDED[0], revision=revision)
    if isinstance(cached, str) and not _lacking(Path(cached).parent):
        return Path(cached).parent
    try:
        return Path(snapshot_download(repository, revision=revision, allow_patterns=list(_READ)))
    except Exception as error:  # The hub's client has had three HTTP libraries, and their errors.
        cause = str(error.__cause__ or error).strip().partition('\n')[0][:160]
        raise _NotDownloadedError(cause) from error


def _how_to_fetch(faults: Mapping[str, str]) -> str:
    from huggingface_hub.constants import HF_HUB_CACHE

    wanted = list(filter(None, map(_hub_parts, faults)))
    commands = [
        f'  hf download {each["repository"]} --revision {each["revision"] or "main"} '
        "--cache-dir hub --include '*.json' --include '*.safetensors'"
        for each in wanted
    ]
    return '\n'.join(
        [
            f'cannot download {" and ".join(each["repository"] for each in wanted)}: '
            f'{next(iter(faults.values()))}',
            'On a machine with a network, run',
            *commands,
            f'and copy what is in the folder hub into {HF_HUB_CACHE} here.',
        ]
    )


def _lacking(folder: Path) -> str | None:
    return next((pattern for pattern in _NEEDED if not any(folder.glob(pattern))), None)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if any(fnmatch(file.name, p) for p in _READ))


def _hashes(path: Path) -> dict[str, str]:
    return {file.name: _hash(file, _version(file.stat())) for file in _files_in(path)}


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


@cache
def _hash(file: Path, version: tuple[int, ...]) -> str:
    return file_hash(file)
