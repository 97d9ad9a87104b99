"""A work folder holds one run at a time, and keeps the checkpoints of those before it."""

import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.logging import print_log

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file, state_path

POINTER = 'last_checkpoint'
_EARLIER_RUNS = 'earlier_runs'
_TEMPLATES = ('iter_{}.pth', 'epoch_{}.pth')


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Refuse a folder that another job is using. The lock ends with its process."""
    path = state_path(folder / POINTER, 'lock')
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f'another job is training in {folder}. Wait for it, or choose another --work-dir.'
        ) from None
    with held:
        for half_written in folder.glob('.partial-*.pth'):
            half_written.unlink()
        yield


def numbered_checkpoints(folder: Path, template: str | None = None) -> dict[Path, int]:
    """The files that `CheckpointHook` could replace or delete, with their iteration or epoch."""
    found = {}
    for each in filter(None, (*_TEMPLATES, template)):
        pattern = r'(?:best_.+_)?' + r'(\d+)'.join(map(re.escape, re.split('{.*}', each)))
        for path in folder.glob('*'):
            if name := re.fullmatch(pattern, path.name):
                found[path] = int(name[1]) if name.groups() else 0
    return found


def last_checkpoint(folder: Path) -> Path | None:
    """The newest run's latest checkpoint."""
    if not (folder / POINTER).is_file():
        return None
    # The pointer is absolute, but the folder may have been moved or copied since.
    stated = Path((folder / POINTER).read_text().strip())
    # A job that was killed may have left it empty.
    saved = [path for path in numbered_checkpoints(folder) if not path.name.startswith('best_')]
    saved.sort(key=lambda path: -path.stat().st_mtime_ns)
    return next(filter(Path.is_file, (folder / stated.name, stated, *saved)), None)


def point_to(checkpoint: Path, folder: Path) -> None:
    with atomic_file(folder / POINTER) as partial:
        partial.write_text(str(checkpoint.absolute()))


def set_aside(folder: Path, files: Iterable[Path], in_use: Collection[Path] = ()) -> None:
    """Move files into a new folder under `earlier_runs`. Those `in_use` stay, and are copied."""
    kept = {path.resolve() for path in in_use}
    present = {path for path in files if path.is_file()}
    if not present:
        return
    places = (folder / _EARLIER_RUNS / str(number) for number in count(1))
    place = next(each for each in places if not each.exists())
    place.mkdir(parents=True)
    if folder / POINTER in present:  # First, so that no job resumes a run that is half moved.
        if last := last_checkpoint(folder):
            point_to(place / last.name if last in present else last, place)
        (folder / POINTER).unlink()
    for path in present - {folder / POINTER}:
        (shutil.copy2 if path.resolve() in kept else shutil.move)(path, place / path.name)
    print_log(f'The files of an earlier run are now in {place}', 'current')
