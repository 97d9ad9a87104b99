"""Open many videos at once, and collect every failure."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.video.locate import open_video
from radnet_mm.video.source import VideoSource

_MAX_THREADS = 4  # Enough to hide a slow disk; more only contend for the interpreter.


def _open_and_count(path: Path) -> VideoSource | str:
    try:
        source = open_video(path)
        return source if source.num_frames else f'{path}: has no frames'
    except InputError as error:
        return str(error)


def open_videos(paths: dict[str, Path]) -> tuple[dict[str, VideoSource], dict[str, str]]:
    """Return the sources that open, with their frames counted, and why each other one does not."""
    with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
        outcomes = dict(zip(paths, pool.map(_open_and_count, paths.values()), strict=True))
    return (
        {name: source for name, source in outcomes.items() if not isinstance(source, str)},
        {name: reason for name, reason in outcomes.items() if isinstance(reason, str)},
    )
