"""Score a checkpoint on a config's test data."""

import argparse

from radnet_mm.commands import _runs
from radnet_mm.errors import InputError

OUTPUT_KIND = 'results'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument('weights', nargs='?', metavar='CHECKPOINT', help='as --checkpoint')
    parser.add_argument(
        '--checkpoint', help='a path, URL or hf:// address; none if nothing is trained'
    )
    parser.add_argument('--out', help='write the tubes or proposals to this JSON file')
    parser.add_argument('--dump', help='write every sample and prediction to this pickle file')
    parser.add_argument('--show-dir', help='draw truth and detections into this folder')
    parser.add_argument('--interval', type=int, default=1, help='draw one video in this many')
    _runs.add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.checkpoint and args.weights:
        raise InputError('name one checkpoint, with --checkpoint FILE')
    with _runs.launched(args.local_rank):
        from radnet_mm.engine.runs import test

        test(
            args.config,
            args.checkpoint or args.weights,
            _runs.parse_options(args.cfg_options),
            work_dir=args.work_dir,
            out=args.out,
            dump=args.dump,
            show_dir=args.show_dir,
            interval=args.interval,
            launcher=args.launcher,
        )
