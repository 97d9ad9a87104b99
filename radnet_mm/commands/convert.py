"""Turn labels of any supported format into a tube file, or tubes into another format."""

import argparse
from pathlib import Path

_READ = ['tubes', 'cvat', 'mot', 'label-studio', 'yowo', 'ava', 'multisports']
_WRITTEN = ['tubes', 'act', 'cvat', 'multisports']


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('inputs', type=Path, nargs='+', help='files or folders, which are merged')
    parser.add_argument('--out', type=Path, required=True, help='.json, .pkl, .xml or a folder')
    parser.add_argument(
        '--videos', type=Path, metavar='DIR', help='gives names, lengths, sizes and frame rates'
    )
    read = parser.add_argument_group('reading')
    read.add_argument(
        '--format', choices=_READ, help="(default: detected); 'tubes' covers the pickles too"
    )
    read.add_argument('--name', help='the video of one CVAT task or job, or one MOT file')
    read.add_argument(
        '--size', type=int, nargs=2, metavar=('WIDTH', 'HEIGHT'), help='of videos not at hand'
    )
    read.add_argument('--fps', type=float, help='of videos not at hand, and of frame folders')
    read.add_argument(
        '--classes', type=Path, metavar='FILE', help='names for numbered classes, one a line'
    )
    read.add_argument(
        '--action-attribute',
        nargs='+',
        default=[],
        metavar='NAME',
        help="the CVAT attributes that hold the action (default: one called 'action')",
    )
    read.add_argument(
        '--time-offset',
        type=float,
        default=0.0,
        metavar='SECONDS',
        help="the time in AVA's rows at which the videos begin",
    )
    change = parser.add_argument_group('filtering and splitting')
    change.add_argument('--drop-classes', nargs='+', default=[], metavar='NAME')
    change.add_argument('--min-score', type=float, help='drop results that score less')
    change.add_argument(
        '--test-share',
        type=float,
        help='split all videos anew (default: keep any splits, and test on 0.2 of the rest)',
    )
    change.add_argument('--seed', type=int, default=0, help='of the split (default: 0)')
    write = parser.add_argument_group('writing')
    write.add_argument('--to', choices=_WRITTEN, help="(default: by --out's extension)")
    write.add_argument(
        '--keyframe-step',
        type=int,
        default=1,
        metavar='N',
        help='for CVAT: make only every Nth box a keyframe, leaving fewer to correct',
    )
    write.add_argument(
        '--annotations',
        type=Path,
        metavar='FILE',
        help='for MultiSports: the pickle that numbers its videos and classes',
    )


def run(args: argparse.Namespace) -> None:
    from radnet_mm.commands._convert import convert

    convert(args)
