"""Rank the parts of long videos that probably hold an action."""

import argparse
import re
from pathlib import Path
from typing import Any

from radnet_mm.commands import _checkpoints
from radnet_mm.commands._runs import importing_stack, parse_options
from radnet_mm.commands._videos import add_shard_argument, refuse_writing_among, report
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs

OUTPUT_KIND = 'results'
_LABELLED_BY_DEFAULT = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'inputs', nargs='+', type=Path, metavar='VIDEO', help='videos, feature files, or folders'
    )
    _checkpoints.add_checkpoint_arguments(parser)
    add_shard_argument(parser)
    parser.add_argument(
        '--out', type=Path, default='proposals.json', help="ActivityNet's JSON (proposals.json)"
    )
    parser.add_argument('--timeline', type=Path, metavar='DIR', help='draw each video into DIR')
    parser.add_argument(
        '--clips', type=Path, metavar='DIR', help='cut the best distinct segments out, into DIR'
    )
    parser.add_argument('--top', type=int, metavar='N', help='keep the best N of each video')
    parser.add_argument('--min-score', type=float, default=0.0, help='drop weaker proposals')
    parser.add_argument('--seconds-per-row', type=float, help='the rate of feature files')
    parser.add_argument('--encoder-weights', help="a copy of the visual encoder's weights")
    parser.add_argument('--device', help='(default: a GPU if there is one)')
    group = parser.add_argument_group(f'labels (for the best {_LABELLED_BY_DEFAULT}, or --top)')
    labels = group.add_mutually_exclusive_group()
    labels.add_argument(
        '--actions',
        nargs='*',
        metavar='TEXT',
        help="name the segments: alone, as --checkpoint's training labels did; by these phrases; "
        "or by another checkpoint's fitted classifier",
    )
    labels.add_argument(
        '--recognizer',
        nargs=3,
        metavar=('CONFIG', 'CHECKPOINT', 'CLASSES.txt'),
        help='an MMAction2 recogniser, and its class names, one on each line',
    )


def run(args: argparse.Namespace) -> int:
    from radnet_mm.jobs.selection import select_videos_or_features
    from radnet_mm.video.batch import Batch

    if args.top is not None and args.top < 1:
        raise InputError(f'--top is {args.top}; keep at least 1')
    paths, features = select_videos_or_features(args.inputs)
    check_outputs([args.out], [*paths.values(), args.checkpoint, *(args.recognizer or ())])
    for flag in ('actions', 'recognizer', 'clips'):
        if features and getattr(args, flag) is not None:
            raise InputError(f'--{flag} needs the videos themselves, not their features')
    if args.clips:
        refuse_writing_among(args.clips, args.inputs)

    with importing_stack():
        from radnet_mm.apis import ProposalInferencer
        from radnet_mm.jobs.proposals import propose_for_videos
        from radnet_mm.process import keep_freed_memory

        keep_freed_memory()
        _checkpoints.import_user_modules(args.imports)
        inferencer = ProposalInferencer(
            weights=args.checkpoint,
            device=args.device,
            cfg_options=parse_options(args.cfg_options),
            encoder_weights=args.encoder_weights,
        )
    labeler, labeler_key = _labeler(args)
    batch, outputs = Batch(paths, args.shard), (args.out, args.timeline)
    propose_for_videos(
        batch,
        inferencer,
        (_checkpoints.model_key(args), labeler_key),
        *outputs,
        features,
        args.seconds_per_row,
        args.top or (labeler and _LABELLED_BY_DEFAULT),
        args.min_score,
        labeler,
        args.clips,
        keep_strong=args.actions is not None and not args.top,
    )
    return report(batch, *outputs, args.clips)


def _labeler(args: argparse.Namespace) -> tuple[Any, list]:
    """What names the segments, if anything does, and data that changes whenever that does."""
    from radnet_mm.apis.segment_labeler import ActionLabeler, SegmentLabeler
    from radnet_mm.formats.class_names import read_class_names

    if args.recognizer:
        config, checkpoint, names = args.recognizer
        classes = list(read_class_names(names, 0).values())
        key = list(map(_checkpoints.content_key, args.recognizer))
        return SegmentLabeler(config, checkpoint, classes, args.device), key
    if args.actions is None:
        return None, []
    if fitted := _classifier_file(args):
        key = [_checkpoints.content_key(fitted)]
        return ActionLabeler.from_checkpoint(fitted, args.device), key
    return ActionLabeler.from_phrases(args.actions, args.device), args.actions


def _classifier_file(args: argparse.Namespace) -> str | None:
    """The checkpoint that `--actions` means, unless it gives phrases."""
    first, *others = args.actions or [args.checkpoint]
    if not args.actions or (not others and re.search(r'://|\.(pth|safetensors)$', first)):
        return first
    if files := [each for each in args.actions if '.' in each and Path(each[:255]).is_file()]:
        raise InputError(f'--actions took the file {files[0]} for a phrase; name videos first')
    return None
