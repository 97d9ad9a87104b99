"""List every fault of a data set, count its labels, and draw labelled samples."""

import argparse
from pathlib import Path

from radnet_mm.commands._runs import importing_stack
from radnet_mm.commands._videos import add_workers_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('annotations', type=Path, help='tubes or segments, as convert writes them')
    parser.add_argument('--videos', type=Path, required=True, metavar='DIR')
    parser.add_argument(
        '--config',
        help='the model that is to learn it (default: the one that new_config would choose)',
    )
    parser.add_argument(
        '--preview',
        type=Path,
        metavar='IMAGE',
        help='where to draw the samples (default: work_dirs/ANNOTATIONS_preview.jpg)',
    )
    parser.add_argument('--quick', action='store_true', help='do not decode every frame')
    parser.add_argument('--all', action='store_true', help='list every note too')
    add_workers_argument(parser)


def run(args: argparse.Namespace) -> int:
    with importing_stack():
        from radnet_mm.apis.dataset_check import check_dataset
        from radnet_mm.apis.segment_check import check_segments
        from radnet_mm.engine.config.own_segments import is_for_proposals

    preview = args.preview or Path('work_dirs', f'{args.annotations.stem}_preview.jpg')
    how = preview, not args.quick, args.workers
    if is_for_proposals(args.annotations, args.config):
        report = check_segments(args.annotations, args.videos, args.config, *how)
    else:
        report = check_dataset(args.annotations, args.videos, args.config, *how)
    print(report.text(args.all))
    return int(report.num_faults > 0)
