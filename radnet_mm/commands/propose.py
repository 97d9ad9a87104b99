"""Rank the parts of long videos that probably hold an action."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands._checkpoints import add_checkpoint_arguments, import_user_modules
from radnet_mm.commands._runs import importing_stack, parse_options
from radnet_mm.commands._videos import exit_status
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs

if TYPE_CHECKING:
    from radnet_mm.apis.segment_labeler import SegmentLabeler
    from radnet_mm.formats.features import Features

OUTPUT_KIND = 'results'
_LABELLED_BY_DEFAULT = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'inputs', nargs='+', type=Path, metavar='VIDEO', help='videos, feature files, or folders'
    )
    add_checkpoint_arguments(parser)
    parser.add_argument(
        '--out', type=Path, default='proposals.json', help="ActivityNet's JSON (proposals.json)"
    )
    parser.add_argument('--timeline', type=Path, metavar='DIR', help='draw each video into DIR')
    parser.add_argument('--top', type=int, metavar='N', help='keep the best N of each video')
    parser.add_argument('--min-score', type=float, default=0.0, help='drop weaker proposals')
    parser.add_argument('--seconds-per-row', type=float, help='the rate of feature files')
    parser.add_argument('--encoder-weights', help="a copy of the visual encoder's weights")
    parser.add_argument('--device', help='(default: a GPU if there is one)')
    labels = parser.add_argument_group(f'labels (for the best {_LABELLED_BY_DEFAULT}, or --top)')
    labels.add_argument(
        '--recognizer',
        nargs=3,
        metavar=('CONFIG', 'CHECKPOINT', 'CLASSES.txt'),
        help='an MMAction2 recogniser, and its class names, one on each line',
    )


def run(args: argparse.Namespace) -> int:
    if args.top is not None and args.top < 1:
        raise InputError(f'--top is {args.top}; keep at least 1')
    check_outputs([args.out], [*args.inputs, Path(args.checkpoint)])
    sources = _find_sources(args.inputs)
    if args.recognizer and not all(isinstance(each, Path) for each in sources.values()):
        raise InputError('--recognizer needs the videos themselves, not their features')

    from tqdm import tqdm

    from radnet_mm.formats.activitynet import write_results
    from radnet_mm.structures.segments import SegmentSet
    from radnet_mm.video import open_video

    with importing_stack():
        from radnet_mm.apis.proposal_inferencer import ProposalInferencer
        from radnet_mm.hardware import keep_freed_memory

        keep_freed_memory()
        import_user_modules(args.imports)
        options = parse_options(args.cfg_options)
        inferencer = ProposalInferencer(args.checkpoint, args.device, options, args.encoder_weights)
    # Asking for the rate loads the encoder, so a fault in it is not blamed on each video.
    fps = inferencer.fps if any(isinstance(each, Path) for each in sources.values()) else 0
    labeler = _build_labeler(args) if args.recognizer else None
    results = SegmentSet(labeler.classes if labeler else [], {})
    top = args.top or (_LABELLED_BY_DEFAULT if labeler else None)
    for name, source in tqdm(sources.items(), 'Proposing', unit='video', disable=None, leave=False):
        try:
            opened = open_video(source) if isinstance(source, Path) else source
            found = inferencer(opened, args.seconds_per_row).take(slice(top))
            if labeler:
                found = labeler(opened, found, fps)
        except InputError as error:
            print(error, file=sys.stderr)
            continue
        results.videos[name] = found.take(found.scores >= args.min_score)
    if not results.videos:
        raise InputError('none of the inputs could be used')
    write_results(results, args.out)
    if args.timeline:
        from radnet_mm.visualization.proposals import plot_timeline

        for name, found in results.videos.items():
            plot_timeline(name, found, args.timeline, classes=results.classes)
    count = sum(map(len, results.videos.values()))
    print(f'Wrote {count} segments of {len(results.videos)} videos to {args.out}')
    return exit_status(len(results.videos), dict.fromkeys(sources, Path()))


def _find_sources(inputs: list[Path]) -> 'dict[str, Path | Features]':
    """Name the inputs. A folder means its videos or, if it has none, its features."""
    from radnet_mm.formats.features import find_features, is_feature_file
    from radnet_mm.video import find_videos

    sources: dict[str, Path | Features] = {}
    for given in inputs:
        try:
            found: dict = find_features(given) if is_feature_file(given) else find_videos([given])
        except InputError:
            if not given.is_dir() or not (found := find_features(given)):
                raise
        if repeated := sources.keys() & found.keys():
            raise InputError(f'{given}: another input is also called {min(repeated)!r}')
        sources.update(found)
    return sources


def _build_labeler(args: argparse.Namespace) -> 'SegmentLabeler':
    from radnet_mm.apis.segment_labeler import SegmentLabeler
    from radnet_mm.formats.class_names import read_class_names

    config, checkpoint, names = args.recognizer
    classes = list(read_class_names(names, 0).values())
    return SegmentLabeler(config, checkpoint, classes, args.device)
