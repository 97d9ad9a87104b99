"""What the commands that work through many videos share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from radnet_mm.errors import InputError, some_names

if TYPE_CHECKING:
    from radnet_mm.structures import TubeSet
    from radnet_mm.video import VideoSource

Result = TypeVar('Result')


def positive(text: str) -> int:
    """An argument type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'{text!r} is not a whole number above 0')
    return int(text)


def add_workers_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--workers', type=positive, help='threads (default: all cores)')


def add_video_arguments(parser: argparse.ArgumentParser, annotations_help: str) -> None:
    parser.add_argument(
        'videos',
        nargs='+',
        type=Path,
        metavar='VIDEO_OR_DIR',
        help='video files, folders of frames, or folders to search for both',
    )
    parser.add_argument('--annotations', type=Path, metavar='FILE', help=annotations_help)
    parser.add_argument('--split', help='only the videos in this split of the annotations')
    add_workers_argument(parser)


def chosen_videos(args: argparse.Namespace) -> tuple[dict[str, Path], TubeSet | None]:
    """The videos by name, and the annotations. An annotated video has the annotations' name."""
    from radnet_mm.formats import read_tubes
    from radnet_mm.video.locate import find_videos

    if args.annotations is None:
        if args.split:
            raise InputError('--split needs --annotations')
        return find_videos(args.videos), None
    annotations = read_tubes(args.annotations)
    paths = find_videos(args.videos, known=annotations.videos)
    if not any(name in annotations.videos for name in paths):
        raise InputError(
            f'{args.annotations} has none of these videos. It names '
            f'{some_names(list(annotations.videos))}; the videos are {some_names(list(paths))}.'
        )
    if args.split is None:
        if unknown := [name for name in paths if name not in annotations.videos]:
            print(f'Not in {args.annotations}: {some_names(unknown)}', file=sys.stderr)
        return paths, annotations
    if args.split not in annotations.splits:
        raise InputError(
            f'{args.annotations}: has no split {args.split!r}, only {list(annotations.splits)}'
        )
    names = annotations.splits[args.split]
    if absent := [name for name in names if name not in paths]:
        if len(absent) == len(names):
            raise InputError(f'None of these videos is in split {args.split!r}')
        print(f'In {args.split} but not found: {some_names(absent)}', file=sys.stderr)
    return {name: paths[name] for name in names if name in paths}, annotations


def process_videos(
    work: Callable[[str, VideoSource, int], Result],
    paths: dict[str, Path],
    workers: int | None,
    title: str,
) -> dict[str, Result]:
    """Call `work(name, source, threads)` for each video, and name those that cannot be read.

    Videos run side by side; where there are fewer than workers, each gets several `threads`.
    """
    import cv2

    from radnet_mm.video.parallel import for_each_video

    workers = workers or cv2.getNumberOfCPUs()
    threads = max(workers // len(paths), 1)
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # Its own threads would only contend with ours.
    try:
        results, failures = for_each_video(
            lambda name, video: work(name, video, threads), paths, workers, title
        )
    finally:
        cv2.setNumThreads(opencv_threads)
    for reason in failures.values():
        print(reason, file=sys.stderr)
    if not results:
        raise InputError('none of the videos could be used')
    return results


def exit_status(done: int, paths: dict[str, Path]) -> int:
    """1 if any video failed, which is also said."""
    if done < len(paths):
        print(f'{len(paths) - done} of {len(paths)} videos failed; see above.', file=sys.stderr)
    return int(done < len(paths))


def refuse_writing_among(out: Path, inputs: list[Path]) -> None:
    """Output in a searched folder would be taken for videos, by a later run or by training."""
    for given in inputs:
        if out.resolve().is_relative_to(given.resolve()):
            raise InputError(f'{out} is inside the input {given}; choose a folder outside it')
