"""Rank videos by how much their camera shakes."""

from __future__ import annotations

import argparse
import csv
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from radnet_mm.commands._videos import (
    add_video_arguments,
    chosen_videos,
    exit_status,
    process_videos,
)
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output, check_outputs

if TYPE_CHECKING:
    from radnet_mm.motion.rank import CameraMotion

_SHOWN = 5
_PLOT_SUFFIXES = ('.png', '.svg', '.pdf')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(parser, 'annotations or results whose boxes mask the actors')
    parser.add_argument('--out', type=Path, required=True, metavar='CSV', help='shakiest first')
    parser.add_argument(
        '--min-score', type=float, default=0.3, help='of the results that mask (default: 0.3)'
    )
    parser.add_argument(
        '--stabilisation',
        '--stabilization',
        action='store_true',
        help='add the rank from tracked corners, which counts a steady pan too',
    )
    parser.add_argument(
        '--skip-repeats',
        action='store_true',
        help='leave out repeated frames, which make a steady pan rank as jitter',
    )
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
    from radnet_mm.motion.rank import REFERENCE_SIZE, measure_camera_motion

    paths, annotations = chosen_videos(args)
    _check_outputs(args, paths)
    others = {str(path): list(read_ranks(path).values()) for path in args.compare}
    actors = annotations.videos if annotations else {}
    motions = process_videos(
        lambda name, video, threads: measure_camera_motion(
            video, actors.get(name), args.min_score, args.stabilisation, threads
        ),
        paths,
        args.workers,
        'Ranking',
    )
    repeats = {name: int(motion.repeats.sum()) for name, motion in motions.items()}
    if args.skip_repeats:
        motions = {name: motion.without_repeats() for name, motion in motions.items()}
    motions = dict(sorted(motions.items(), key=lambda item: -item[1].rank))
    _write_csv(args.out, motions, repeats, set(actors), args.stabilisation)

    ranks = [motion.rank for motion in motions.values()]
    width, height = REFERENCE_SIZE
    print(f'Ranks in pixels of a {width} x {height} frame; median {median(ranks):.3f}. Shakiest:')
    for name, rank in zip(motions, ranks[:_SHOWN]):
        print(f'{rank:8.3f}  {name}')
    inflated = sum(m.without_repeats().rank < m.rank / 2 for m in motions.values())
    if inflated and not args.skip_repeats:
        print(f'Repeated frames make up most of the rank of {inflated} videos; see --skip-repeats.')
    if args.histogram:
        from radnet_mm.visualization.motion_ranks import plot_rank_histogram

        plot_rank_histogram({str(args.out): ranks, **others}, args.histogram)
    if args.curve:
        from radnet_mm.video import open_video
        from radnet_mm.visualization.motion_ranks import plot_flow_curve

        (name,) = motions
        fps = None if args.skip_repeats else open_video(paths[name]).fps
        plot_flow_curve(name, motions[name], fps, args.curve)
    return exit_status(len(motions), paths)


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


def _write_csv(
    path: Path,
    motions: dict[str, CameraMotion],
    repeats: dict[str, int],
    masked: set[str],
    stabilisation: bool,
) -> None:
    from radnet_mm.formats.tube_csv import as_cell

    with atomic_output(path) as partial, partial.open('w', encoding='utf-8', newline='') as file:
        writer = csv.writer(file)
        extra = ['stabilisation_rank'] if stabilisation else []
        writer.writerow(['video', 'rank', 'mean_flow', *extra, 'frames', 'repeats', 'masked'])
        for name, motion in motions.items():
            figures = [motion.rank, motion.mean_flow, motion.stabilisation_rank]
            text = as_cell(name)
            cells = [f'{figure:.4f}' for figure in figures if figure is not None]
            counts = [motion.num_frames, repeats[name]]
            writer.writerow([text, *cells, *counts, 'yes' if name in masked else 'no'])
