"""`convert`, for labels that have times but no boxes."""

import argparse

from radnet_mm.errors import InputError, some_names
from radnet_mm.files import check_outputs
from radnet_mm.formats.activitynet import write_annotations
from radnet_mm.formats.notes import taking_notes
from radnet_mm.formats.segment_labels import read_segment_labels, segment_format, split_segments

_FOR_BOXES = ('to', 'name', 'size', 'classes', 'action_attribute', 'time_offset', 'ignore_classes')


def are_segments(args: argparse.Namespace) -> bool:
    return args.format in (None, 'label-studio') and any(map(segment_format, args.inputs))


def convert_segments(args: argparse.Namespace) -> None:
    for key in (*_FOR_BOXES, 'min_score', 'annotations'):
        if getattr(args, key):
            flag = key.replace('_', '-')
            raise InputError(f'--{flag} does not apply to temporal labels; leave it out')
    if args.out.suffix.lower() != '.json':
        raise InputError(f"{args.out}: temporal labels become ActivityNet's JSON; end it in .json")
    check_outputs([args.out], args.inputs)
    with taking_notes():
        labels = read_segment_labels(
            *args.inputs, videos=args.videos, fps=args.fps, dropped=args.drop_classes
        )
        labels = split_segments(labels, args.test_share, args.seed, args.out)
        write_annotations(labels, args.out)
        counts = {
            'videos': len(labels.videos),
            'segments': sum(map(len, labels.videos.values())),
            **{split: len(names) for split, names in labels.splits.items()},
        }
        print(f'Wrote {args.out}:', ', '.join(f'{what} {n:,}' for what, n in counts.items()))
        print(f'Classes: {some_names(labels.classes, 30)}', flush=True)
