"""Score results against annotations, with no model."""

import argparse
from pathlib import Path

from radnet_mm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'annotations',
        type=Path,
        help="tubes; or segments, in a THUMOS14 folder or ActivityNet's JSON",
    )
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
    parser.add_argument(
        '--plot',
        type=Path,
        metavar='PLOT.png',
        help='draw mAP by camera motion, or the recall of proposals; also .svg or .pdf',
    )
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
        '--threshold',
        type=float,
        metavar='SCORE',
        help="for precision, recall and F1 (default: the results' own, or 0.3)",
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
    proposals = parser.add_argument_group("temporal proposals, in ActivityNet's JSON")
    proposals.add_argument(
        '--max-average-proposals', type=int, metavar='M', help='for each video (default: 100)'
    )
    proposals.add_argument(
        '--grid',
        choices=['activitynet', 'thumos'],
        help='of tIoU thresholds (default: activitynet)',
    )
    proposals.add_argument('--fps', type=float, help='of tube annotations that state none')


def run(args: argparse.Namespace) -> None:
    from radnet_mm.commands._score_proposals import score_proposals
    from radnet_mm.commands._score_tubes import score_tubes
    from radnet_mm.formats.segment_readers import holds_segment_results

    if holds_segment_results(args.results[0]):
        score_proposals(args)
    elif args.max_average_proposals is not None or args.grid or args.fps:
        raise InputError(f'{args.results[0]} holds no proposals; leave out the options for them')
    else:
        score_tubes(args)
