"""Score results against annotations, with no model."""

import argparse
from pathlib import Path
from typing import Any

from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs

_FOR_BOTH = ('split', 'videos_in_results', 'ignore_unknown_classes')
_FOR_TUBES = ('protocol', 'annotated_frames_only', 'threshold', 'ranks', 'bins')
_FOR_SEGMENTS = ('max_average_proposals', 'grid', 'fps')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'annotations',
        type=Path,
        help="tubes; or segments, in a THUMOS14 folder or ActivityNet's JSON",
    )
    parser.add_argument('results', type=Path, nargs='+', help='one result file for each model')
    parser.add_argument(
        '--split',
        help="the videos to score, or 'all' (default: the test split; all if there are none)",
    )
    parser.add_argument(
        '--videos-in-results',
        action='store_true',
        help='score only the videos that the results hold, of any split unless --split is given',
    )
    parser.add_argument(
        '--ignore-unknown-classes',
        action='store_true',
        help='drop results of classes that the annotations lack, instead of stopping',
    )
    parser.add_argument('--out', type=Path, metavar='REPORT.json', help='write the scores as JSON')
    parser.add_argument(
        '--plot',
        type=Path,
        metavar='PLOT.png',
        help='draw mAP by camera motion, or the recall of proposals; also .svg or .pdf',
    )
    parser.add_argument(
        '--html', type=Path, metavar='REPORT.html', help='write one self-contained page with plots'
    )
    tubes = parser.add_argument_group('tubes')
    tubes.add_argument('--protocol', choices=['act', 'multisports'], help='(default: act)')
    tubes.add_argument(
        '--annotated-frames-only',
        action='store_true',
        default=None,
        help="drop frame detections on frames with no truth, as YOWO's papers do",
    )
    tubes.add_argument(
        '--threshold',
        type=float,
        metavar='SCORE',
        help="for precision, recall and F1 (default: the results' own, or 0.3)",
    )
    motion = parser.add_argument_group('accuracy by camera motion')
    motion.add_argument('--ranks', type=Path, metavar='RANKS.csv', help='from camera_motion')
    bins = motion.add_mutually_exclusive_group()
    bins.add_argument('--bins', type=int, metavar='N', help='equally full bins (default: 4)')
    bins.add_argument(
        '--bin-edges',
        dest='bins',
        type=float,
        nargs='+',
        metavar='RANK',
        help='the ranks between bins',
    )
    proposals = parser.add_argument_group(
        "temporal segments, in ActivityNet's JSON or THUMOS14's text"
    )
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
    from radnet_mm.formats.segment_readers import holds_segments

    check_outputs([args.out, args.html, args.plot], [args.annotations, args.ranks, *args.results])
    temporal = holds_segments(args.results[0]) or holds_segments(args.annotations)
    given = {key: value for key, value in vars(args).items() if value is not None}
    for key in given.keys() & (_FOR_TUBES if temporal else _FOR_SEGMENTS):
        kind = 'temporal segments' if temporal else 'tubes'
        raise InputError(f'--{key.replace("_", "-")} does not apply to {kind}; leave it out')
    options = {key: given[key] for key in given.keys() & {*_FOR_BOTH, *_FOR_TUBES, *_FOR_SEGMENTS}}
    score = _score_segments if temporal else _score_tubes
    report = score(args.annotations, args.results, args.plot, args.html, **options)
    if args.out:
        report.write_json(args.out)
    print(report)  # Last, since the reader of a pipe may leave early.


def _score_segments(
    annotations: Path, results: list[Path], plot: Path | None, html: Path | None, **options: Any
) -> Any:
    from radnet_mm.evaluation.functional.segment_report import score_segment_files

    report = score_segment_files(annotations, results, **options)
    if plot:
        from radnet_mm.visualization.proposals import plot_recall

        plot_recall(report.curves, plot)
    if html:
        from radnet_mm.visualization.segment_report import write_segment_report

        write_segment_report(report, html)
    return report


def _score_tubes(
    annotations: Path,
    results: list[Path],
    plot: Path | None,
    html: Path | None,
    **options: Any,
) -> Any:
    from radnet_mm.evaluation.functional.tube_report import score_tube_files

    if 'ranks' not in options and (plot or 'bins' in options):
        raise InputError('--plot, --bins and --bin-edges need --ranks, a CSV from camera_motion')
    report = score_tube_files(annotations, results, **options)
    if plot:
        from radnet_mm.visualization.motion_accuracy import plot_accuracy_by_motion

        plot_accuracy_by_motion(report.motion, plot)
    if html:
        from radnet_mm.visualization.html_report import write_html_report

        write_html_report(report, html)
    return report
