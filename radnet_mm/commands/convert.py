"""Turn labels of any supported format into a tube file, or tubes into another format."""

import argparse
from dataclasses import replace
from pathlib import Path

from radnet_mm.errors import some_names
from radnet_mm.files import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from radnet_mm.formats.table import READABLE, WRITABLE

    parser.add_argument('inputs', type=Path, nargs='+', help='files or folders, which are merged')
    parser.add_argument(
        '--out', type=Path, required=True, help='.json, .pkl, .xml, .csv or a folder'
    )
    parser.add_argument(
        '--videos', type=Path, metavar='DIR', help='gives names, lengths, sizes and frame rates'
    )
    read = parser.add_argument_group('reading')
    read.add_argument(
        '--format', choices=READABLE, help="(default: detected); 'tubes' covers the pickles too"
    )
    read.add_argument('--name', help='the video of one CVAT task or job, or one MOT file')
    read.add_argument(
        '--size', type=int, nargs=2, metavar=('WIDTH', 'HEIGHT'), help='of videos not at hand'
    )
    read.add_argument('--fps', type=float, help='of videos that are not at hand or have no times')
    read.add_argument(
        '--classes', type=Path, metavar='FILE', help='names for numbered classes, one a line'
    )
    read.add_argument(
        '--action-attribute',
        nargs='+',
        default=[],
        metavar='NAME',
        help="what holds the action in CVAT or Label Studio (default: one called 'action')",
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
    change.add_argument(
        '--ignore-classes',
        nargs='+',
        default=[],
        metavar='NAME',
        help='keep their people as ignored, wherever no other class labels them',
    )
    change.add_argument('--min-score', type=float, help='drop results that score less')
    change.add_argument(
        '--model-labelled',
        action='store_true',
        help="make labels of a model's tubes from --min-score or their threshold on, and say so",
    )
    change.add_argument(
        '--test-share',
        type=float,
        help='split all videos anew (default: keep any splits, and test on 0.2 of the rest)',
    )
    change.add_argument('--seed', type=int, default=0, help='of the split (default: 0)')
    write = parser.add_argument_group('writing')
    write.add_argument('--to', choices=WRITABLE, help="(default: by --out's extension)")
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
    from radnet_mm.commands._segments import are_segments, convert_segments
    from radnet_mm.formats import read_labels, split_labels, write_labels
    from radnet_mm.formats.notes import taking_notes
    from radnet_mm.formats.table import format_to_write
    from radnet_mm.structures.combining import drop_below, drop_classes

    if are_segments(args):
        return convert_segments(args)
    if not args.out.is_dir():
        check_outputs([args.out], [*args.inputs, args.classes, args.annotations])
    target = format_to_write(args.out, args.to)
    with taking_notes():
        labels = read_labels(
            *args.inputs,
            videos=args.videos,
            format=args.format,
            name=args.name,
            size=args.size,
            fps=args.fps,
            class_file=args.classes,
            action_attributes=args.action_attribute,
            time_offset=args.time_offset,
            assume_lengths=target != 'cvat',
        )
        labels = drop_classes(labels, args.drop_classes)
        if args.model_labelled:
            from radnet_mm.geometry.ignoring import as_labels  # It loads Numba.

            labels = as_labels(labels, labels.shown_from(args.min_score))
        elif args.min_score is not None:
            labels = drop_below(labels, args.min_score)
        if args.ignore_classes:
            from radnet_mm.geometry.ignoring import ignore_classes

            labels = ignore_classes(labels, args.ignore_classes)
        if target == 'events':
            labels = drop_below(labels, least := labels.shown_from(args.min_score))
            labels = replace(labels, threshold=least)
        if target in ('tubes', 'act'):
            labels = split_labels(labels, args.test_share, args.seed, args.out)
        write_labels(labels, args.out, target, args.keyframe_step, args.annotations)
        videos = labels.videos.values()
        counts = {
            'videos': len(videos),
            'tubes': sum(len(video.tubes) for video in videos),
            'boxes': sum(len(tube.boxes) for video in videos for tube in video.tubes),
            **{split: len(names) for split, names in labels.splits.items()},
        }
        if ignored := sum(len(video.ignored) for video in videos):
            counts['ignored'] = ignored
        if modelled := sum(video.model_labelled for video in videos):
            counts['model-labelled videos'] = modelled
        if detections := sum(len(v.detections) for v in videos if v.detections is not None):
            counts['detections'] = detections
        print(f'Wrote {args.out}:', ', '.join(f'{what} {n:,}' for what, n in counts.items()))
        print(f'Classes: {some_names(labels.classes, 30)}', flush=True)
