"""What the commands that work through many videos share."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.errors import InputError

if TYPE_CHECKING:
    from radnet_mm.structures import TubeSet
    from radnet_mm.video.batch import Batch


def positive(text: str) -> int:
    """An argument type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'{text!r} is not a whole number above 0')
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r'(\d+)/(\d+)', text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError(f'{text!r} is not I/N with I from 1 to N')
    return int(parts[1]), int(parts[2])


def add_shard_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--shard', type=_shard, default='1/1', metavar='I/N', help='do the Ith of N parts'
    )


def add_workers_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--workers', type=positive, help='threads (default: all cores)')


def add_video_arguments(
    parser: argparse.ArgumentParser, annotations_help: str, out: str, out_help: str
) -> None:
    parser.add_argument(
        'videos',
        nargs='+',
        type=Path,
        metavar='VIDEO_OR_DIR',
        help='video files, folders of frames, or folders to search for both',
    )
    parser.add_argument('--out', type=Path, required=True, metavar=out, help=out_help)
    parser.add_argument('--annotations', type=Path, metavar='FILE', help=annotations_help)
    parser.add_argument('--split', help='only the videos in this split of the annotations')
    add_workers_argument(parser)
    add_shard_argument(parser)


def chosen_batch(args: argparse.Namespace) -> tuple[Batch, TubeSet | None]:
    """The videos and the annotations that `add_video_arguments` asked for."""
    from radnet_mm.jobs.selection import select_videos
    from radnet_mm.video.batch import Batch

    paths, annotations = select_videos(args.videos, args.annotations, args.split)
    return Batch(paths, args.shard, args.workers), annotations


def add_copy_arguments(parser: argparse.ArgumentParser) -> None:
    moved = 'annotations whose boxes are moved with the picture'
    add_video_arguments(parser, moved, 'DIR', 'gets videos/ and annotations.json')


def batch_to_copy(args: argparse.Namespace) -> tuple[Batch, TubeSet | None]:
    """As `chosen_batch`, for `add_copy_arguments`."""
    from radnet_mm.files import check_outputs
    from radnet_mm.jobs.copies import ANNOTATIONS_NAME

    refuse_writing_among(args.out / 'videos', args.videos)
    check_outputs([args.out / ANNOTATIONS_NAME], [args.annotations])
    return chosen_batch(args)


def report(batch: Batch, *outputs: Path | None) -> int:
    """Say how a batch went, and return 1 if a video failed or is damaged."""
    done, reused = len(batch.names), len(batch.reused.intersection(batch.names))
    places = ', '.join(str(path) for path in outputs if path)
    print(f'Wrote {places}: {done} videos ({reused} were there already).')
    if rest := len(batch.paths) - len(batch.share):
        print(f'The other shards have {rest} more.')
    failed = len(batch.share) - done
    for count, fault in (failed, 'failed'), (len(batch.faults) - failed, 'are damaged'):
        if count:
            print(f'{count} of {len(batch.share)} videos {fault}; see above.', file=sys.stderr)
    return int(bool(batch.faults))


def refuse_writing_among(out: Path, inputs: list[Path]) -> None:
    """Output in a searched folder would be taken for videos, by a later run or by training."""
    for given in inputs:
        if out.resolve().is_relative_to(given.resolve()):
            raise InputError(f'{out} is inside the input {given}; choose a folder outside it')
