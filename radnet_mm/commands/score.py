"""Score results against annotations, with no model."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('annotations', type=Path, help='a tube file, or an ACT or pyannot pickle')
    parser.add_argument('results', type=Path, nargs='+', help='one result file for each model')
    parser.add_argument(
        '--split', help="the videos to score, or 'all' (default: test1; all if there are no splits)"
    )
    parser.add_argument(
        '--videos-in-results',
        action='store_true',
        help='score only the videos that the results hold, of any split unless --split is given',
    )
    parser.add_argument('--out', type=Path, metavar='REPORT.json', help='write the scores as JSON')
    tubes = parser.add_argument_group('tubes')
    tubes.add_argument('--protocol', choices=['act', 'multisports'], help='(default: act)')
    tubes.add_argument(
        '--annotated-frames-only',
        action='store_true',
        help="drop frame detections on frames with no truth, as YOWO's papers do",
    )
    tubes.add_argument(
        '--ignore-unknown-classes',
        action='store_true',
        help='drop results of classes that the annotations lack, instead of stopping',
    )
    tubes.add_argument(
        '--html', type=Path, metavar='REPORT.html', help='write one self-contained page with plots'
    )
    motion = parser.add_argument_group('accuracy by camera motion')
    motion.add_argument('--ranks', type=Path, metavar='RANKS.csv', help='from camera_motion')
    bins = motion.add_mutually_exclusive_group()
    bins.add_argument('--bins', type=int, metavar='N', help='equally full bins (default: 4)')
    bins.add_argument(
        '--bin-edges', type=float, nargs='+', metavar='RANK', help='the ranks between bins'
    )
    motion.add_argument('--plot', type=Path, metavar='PLOT.png', help='also .svg or .pdf')


def run(args: argparse.Namespace) -> None:
    from radnet_mm.commands._score_tubes import score_tubes

    score_tubes(args)
