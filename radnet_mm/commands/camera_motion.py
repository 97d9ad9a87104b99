"""Rank videos by how much their camera shakes."""

import argparse
from pathlib import Path
from statistics import median

from radnet_mm.commands._videos import add_video_arguments, chosen_batch, report
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs

_SHOWN = 5
_PLOT_SUFFIXES = ('.png', '.svg', '.pdf')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(
        parser, 'annotations or results whose boxes mask the actors', 'CSV', 'shakiest first'
    )
    parser.add_argument(
        '--min-score', type=float, default=0.3, help='of the results that mask (default: 0.3)'
    )
    parser.add_argument(
        '--stabilisation',
        '--stabilization',
        action='store_true',
        help='add the rank from the camera estimate, which counts a steady pan too',
    )
    parser.add_argument(
        '--keep-repeats',
        action='store_true',
        help='count repeated frames, as the paper does; they make a steady pan rank as jitter',
    )
    parser.add_argument('--skip-repeats', action='store_true', help=argparse.SUPPRESS)
    parser.add_argument('--histogram', type=Path, metavar='PNG', help='plot the ranks')
    parser.add_argument(
        '--compare',
        type=Path,
        nargs='+',
        default=[],
        metavar='CSV',
        help="other data sets' ranks, to add to the histogram",
    )
    parser.add_argument('--curve', type=Path, metavar='PNG', help="plot one video's flow over time")


def run(args: argparse.Namespace) -> int:
    from radnet_mm.formats.ranks import read_ranks
    from radnet_mm.jobs.ranking import rank_videos
    from radnet_mm.motion.rank import REFERENCE_SIZE

    batch, annotations = chosen_batch(args)
    _check_outputs(args, batch.paths)
    others = {str(path): list(read_ranks(path).values()) for path in args.compare}
    options = args.min_score, args.stabilisation, args.keep_repeats
    motions = rank_videos(batch, args.out, annotations, *options)
    ranks = {name: motion.rank for name, motion in motions.items()}
    for name in motions if args.curve else ():
        from radnet_mm.video import open_video
        from radnet_mm.visualization.motion_ranks import plot_flow_curve

        video = open_video(batch.paths[name])
        plot_flow_curve(name, motions[name], video.times if video.fps else None, args.curve)
    if ranks:
        if args.histogram:
            from radnet_mm.visualization.motion_ranks import plot_rank_histogram

            plot_rank_histogram({str(args.out): list(ranks.values()), **others}, args.histogram)
        (width, height), middle = REFERENCE_SIZE, median(ranks.values())
        print(f'Ranks in pixels of a {width} x {height} frame; median {middle:.3f}. Shakiest:')
        for name in sorted(ranks, key=ranks.__getitem__, reverse=True)[:_SHOWN]:
            print(f'{ranks[name]:8.3f}  {name}')
    return report(batch, args.out, args.histogram, args.curve)


def _check_outputs(args: argparse.Namespace, paths: dict[str, Path]) -> None:
    if args.curve and len(paths) > 1:
        raise InputError(f'--curve plots one video, but {len(paths)} were given')
    if args.compare and not args.histogram:
        raise InputError('--compare needs --histogram')
    for plot in filter(None, (args.histogram, args.curve)):
        if plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise InputError(f"{plot}: a plot's name ends in {', '.join(_PLOT_SUFFIXES)}")
    inputs = [*paths.values(), args.annotations, *args.compare]
    check_outputs([args.out, args.histogram, args.curve], inputs)
