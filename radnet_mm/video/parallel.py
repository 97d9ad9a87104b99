"""Work on many videos or frames at once, on threads: FFmpeg and OpenCV run outside the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.video.locate import open_video
from radnet_mm.video.source import VideoSource

Item = TypeVar('Item')
Result = TypeVar('Result')


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int = 2
) -> Iterator[Result]:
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


def for_each_video(
    function: Callable[[str, VideoSource], Result],
    paths: Mapping[str, Path],
    workers: int,
    title: str,
) -> tuple[dict[str, Result], dict[str, str]]:
    """Call `function(name, source)` for each video, under a progress bar called `title`.

    Returns the results, and why each other video failed; one failure does not stop the rest.
    """
    results, failures = {}, {}

    def attempt(name: str) -> None:
        try:
            video = open_video(paths[name])
            if not video.num_frames:
                raise InputError(f'{video.path}: has no frames')
            results[name] = function(name, video)
        except InputError as error:
            failures[name] = str(error)

    done = ordered_map(attempt, paths, max(min(workers, len(paths)), 1), ahead=len(paths))
    for _ in tqdm(done, title, len(paths), leave=False, unit='video', disable=None, delay=2):
        pass
    return (
        {name: results[name] for name in paths if name in results},
        {name: failures[name] for name in paths if name in failures},
    )
