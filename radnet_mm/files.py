"""Files that appear whole or not at all, and the one rule for what an output may replace.

Under `protected_outputs`, which every command runs in, an output replaces only an unedited output
of the same kind. A hidden folder beside it records the kind and a hash of what was written.
"""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from radnet_mm.errors import InputError

PathLike = str | os.PathLike[str]

STATE_FOLDER = '.radnet'
_HASHED_BYTES_AT_ONCE = 1 << 20


class _Rule(NamedTuple):
    kind: str
    overwrite: bool


# Not a context variable, because worker threads write outputs too.
_rules: list[_Rule] = []


@contextmanager
def protected_outputs(kind: str, overwrite: bool = False) -> Iterator[None]:
    """Apply the rule to every `atomic_output` in the block. `overwrite` allows any replacement."""
    _rules.append(_Rule(kind, overwrite))
    try:
        yield
    finally:
        _rules.pop()


def overwriting() -> bool:
    """Whether the user has allowed this run to replace files that it did not write."""
    return bool(_rules) and _rules[-1].overwrite


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Stop before any work if an output may not be written. Nothing may replace an input."""
    used = {Path(path).resolve() for path in inputs if path}
    for path in map(Path, filter(None, outputs)):
        if path.resolve() in used:
            raise InputError(f'{path} is already an input or an output; choose another name')
        used.add(path.resolve())
        _replaceable_hash(path)


def is_replaceable(path: Path) -> bool:
    """Whether the rule lets this run replace a file even without `overwrite`."""
    return not _rules or _objection(path, file_hash(path)) is None


def adopt_output(path: Path) -> None:
    """Take a file for this run's own output, unless it has a record. Version 0.1 kept none."""
    if _rules and not state_path(path, 'json').exists():
        _record(path, [file_hash(path)])


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """As `atomic_file`, for a file that is the user's from then on."""
    target = Path(path)
    with atomic_file(target) as partial:
        yield partial
        if _rules:
            new = file_hash(partial)
            # The old hash stays valid, since the process may die before the file is moved.
            _record(target, [new, _replaceable_hash(target, new)])


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, which becomes `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f'.partial-{_name_hash(target)}-{uuid.uuid4().hex}{target.suffix}')
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def remove_partials(outputs: Iterable[Path]) -> None:
    """Delete what killed runs left of these outputs. No other process may be writing them."""
    wanted = {(path.parent, _name_hash(path)) for path in outputs}
    for folder in {folder for folder, _ in wanted}:
        for partial in folder.glob('.partial-*'):
            if (folder, partial.name.split('-')[1]) in wanted:
                partial.unlink(missing_ok=True)


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, through `atomic_output`."""
    with atomic_output(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def state_path(output: PathLike, suffix: str) -> Path:
    """The hidden place for something that a command remembers about one of its outputs."""
    return Path(output).parent / STATE_FOLDER / f'{_name_hash(Path(output))}.{suffix}'


def file_hash(path: PathLike) -> str:
    """The SHA-256 of a file's content."""
    digest = hashlib.sha256()
    with Path(path).open('rb') as file:
        while block := file.read(_HASHED_BYTES_AT_ONCE):
            digest.update(block)
    return digest.hexdigest()


def path_inside(folder: PathLike, name: str, suffix: str) -> Path:
    """The file for a video's name, which comes from annotations and must not lead elsewhere."""
    return Path(folder, '/'.join(part for part in name.split('/') if part.strip('.')) + suffix)


def valid_text(name: str) -> str:
    """Text from the file system, with each byte that is not UTF-8 spelled out, as in `caf\\xe9`."""
    return name.encode(errors='surrogateescape').decode(errors='backslashreplace')


def _name_hash(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:24]


def _record(path: Path, hashes: list[str | None]) -> None:
    with atomic_file(state_path(path, 'json')) as record:
        record.write_text(json.dumps({'kind': _rules[-1].kind, 'sha256': hashes}))


def _replaceable_hash(path: Path, new: str | None = None) -> str | None:
    """The hash of the file at `path`, unless replacing it could lose someone's work."""
    if path.is_dir():
        raise InputError(f'{path} is a folder; name a file')
    if not _rules or overwriting() or not path.is_file() or not path.stat().st_size:
        return None
    present = file_hash(path)
    if present != new and (cause := _objection(path, present)):
        raise InputError(f'{path} {cause}. Choose another name, or add --overwrite to replace it.')
    return present


def _objection(path: Path, present: str) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(state_path(path, 'json').read_bytes())
        if record['kind'] == _rules[-1].kind:
            return None if present in record['sha256'] else 'has been changed since it was written'
    return 'exists, and this command did not write it'
