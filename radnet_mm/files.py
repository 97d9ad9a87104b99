"""Output files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_output(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, which becomes `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f'.partial-{uuid.uuid4().hex[:12]}{target.suffix}')
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, through `atomic_output`."""
    with atomic_output(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def path_inside(folder: str | os.PathLike[str], name: str, suffix: str) -> Path:
    """The file for a video's name, which comes from annotations and must not lead elsewhere."""
    return Path(folder, '/'.join(part for part in name.split('/') if part.strip('.')) + suffix)
