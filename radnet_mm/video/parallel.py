"""Work on many videos or frames at once, on threads: FFmpeg and OpenCV run outside the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import cv2
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.video.locate import open_video
from radnet_mm.video.source import VideoSource

Item = TypeVar('Item')
Result = TypeVar('Result')

# For each worker: enough that one long video does not leave the others idle.
_VIDEOS_AHEAD = 256


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int = 2
) -> Generator[Result, None, None]:
    """`map` on threads. It takes only `ahead` items for each worker early, so memory is bounded."""
    if workers == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_videos(
    function: Callable[[str], Result], names: Sequence[str], workers: int, title: str
) -> Generator[tuple[str, Result | InputError], None, None]:
    """Yield each name with its result or its error, under a progress bar called `title`."""

    def attempt(name: str) -> tuple[str, Result | InputError]:
        try:
            return name, function(name)
        except InputError as error:
            return name, InputError(str(error))  # Its traceback would keep frames alive.

    with closing(ordered_map(attempt, names, min(workers, len(names)) or 1, _VIDEOS_AHEAD)) as done:
        yield from tqdm(done, title, len(names), leave=False, unit='video', disable=None, delay=2)


@contextmanager
def single_threaded_opencv() -> Iterator[None]:
    """OpenCV's own threads would only contend with ours."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


def for_each_video(
    function: Callable[[str, VideoSource], Result],
    paths: Mapping[str, Path],
    workers: int,
    title: str,
) -> tuple[dict[str, Result], dict[str, str]]:
    """Return `function(name, source)` of each video that can be read, and why each other cannot."""

    def attempt(name: str) -> Result:
        video = open_video(paths[name])
        if not video.num_frames:
            raise InputError(f'{video.path}: has no frames')
        return function(name, video)

    outcomes = dict(map_videos(attempt, list(paths), workers, title))
    return (
        {name: each for name, each in outcomes.items() if not isinstance(each, InputError)},
        {name: str(each) for name, each in outcomes.items() if isinstance(each, InputError)},
    )
