"""Draw a saved tube file on its videos, with no model."""

import argparse
from pathlib import Path

from radnet_mm.commands._videos import (
    add_shard_argument,
    add_workers_argument,
    refuse_writing_among,
    report,
)
from radnet_mm.errors import InputError

OUTPUT_KIND = 'results'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('tubes', type=Path, help='results or annotations')
    parser.add_argument(
        'videos', nargs='+', type=Path, metavar='VIDEO_OR_DIR', help='those to draw on'
    )
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='gets an MP4 each')
    parser.add_argument('--min-score', type=float, help="(default: the file's threshold, or 0.3)")
    parser.add_argument('--classes', nargs='+', metavar='NAME', help='draw only these')
    parser.add_argument('--actors', nargs='+', type=int, metavar='N', help='draw only these')
    parser.add_argument('--truth', type=Path, metavar='FILE', help='annotations to add, in white')
    add_workers_argument(parser)
    add_shard_argument(parser)


def run(args: argparse.Namespace) -> int:
    from radnet_mm.files import check_outputs, path_inside
    from radnet_mm.formats import read_tubes
    from radnet_mm.jobs.drawing import draw_videos
    from radnet_mm.jobs.selection import select_videos
    from radnet_mm.video.batch import Batch

    if args.min_score is not None and not 0 <= args.min_score <= 1:
        raise InputError(f'--min-score is from 0 to 1, not {args.min_score}')
    refuse_writing_among(args.out, args.videos)
    paths, tubes = select_videos(args.videos, args.tubes)
    assert tubes is not None
    paths = {name: path for name, path in paths.items() if name in tubes.videos}
    check_outputs([path_inside(args.out, name, '.mp4') for name in paths], paths.values())
    batch, truth = Batch(paths, args.shard, args.workers), args.truth and read_tubes(args.truth)
    draw_videos(batch, tubes, args.out, args.min_score, args.classes, args.actors, truth)
    return report(batch, args.out)
