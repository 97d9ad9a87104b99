"""Export a model to ONNX, for `detect` to run without PyTorch; in int8 if you give videos."""

from __future__ import annotations

import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands import _checkpoints
from radnet_mm.commands._runs import importing_stack, parse_options
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs

if TYPE_CHECKING:
    from radnet_mm.apis.export.int8 import Cost


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _checkpoints.add_checkpoint_arguments(parser, required=False)
    _checkpoints.add_people_arguments(parser)
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='for the graphs')
    parser.add_argument(
        '--tolerance', type=float, default=1e-4, help='on scores and places (default: %(default)s)'
    )
    parser.add_argument(
        '--int8',
        nargs='+',
        type=Path,
        metavar='VIDEO_OR_DIR',
        help='quantise: calibrate on some of these videos, and measure the cost on the others',
    )
    parser.add_argument(
        '--annotations',
        type=Path,
        metavar='FILE',
        help="their labels (default: measure against the float32 model's own tubes)",
    )
    parser.add_argument('--split', help='only the videos in this split of the annotations')


def run(args: argparse.Namespace) -> None:
    if not (find_spec('onnx') and find_spec('onnxruntime')) and find_spec('torch'):
        raise InputError('this needs two more packages: pip install onnx onnxruntime')
    if (args.annotations or args.split) and not args.int8:
        raise InputError('--annotations and --split are for the videos of --int8')
    if args.out.exists() and not args.out.is_dir():
        raise InputError(f'--out {args.out} is a file; name a folder')
    with importing_stack():
        from radnet_mm.inference.exported.manifest import NAME
        from radnet_mm.jobs.selection import select_videos

        check_outputs([args.out / NAME])
        videos = args.int8 and select_videos(args.int8, args.annotations, args.split)

        from radnet_mm.apis.export.bundle import bundle_of
        from radnet_mm.apis.tube_models import described_model

        _checkpoints.import_user_modules(args.imports)
        options = parse_options(args.cfg_options)
        model = described_model(None, args.checkpoint, 'cpu', options, args.actions, args.detector)
    bundle, cost = bundle_of(*model, args.tolerance), None
    del model
    if videos:
        from radnet_mm.apis.export.int8 import in_int8

        bundle, cost = in_int8(bundle, *videos)
    print('Wrote', ', '.join(map(str, bundle.write(args.out))) or args.out)
    print(f'In float32, ONNX Runtime differs from PyTorch by {bundle.difference:.1e} at most.')
    if cost:
        _print_cost(cost)
    if bundle.manifest:
        print(f'Run it with: radnet-mm detect VIDEO --checkpoint {args.out}')
    elif bundle.obstacle:
        print(f'`detect` cannot run these graphs, since {bundle.obstacle}.')


def _print_cost(cost: Cost) -> None:
    truth = 'the annotations' if cost.labelled else "the float32 model's own tubes"
    print(
        f'Videos: {cost.calibrated_on} to calibrate int8, and {cost.measured_on} to measure it '
        f'against {truth}.\n{"":15}{"float32":>9}{"int8":>9}{"change":>9}'
    )
    for name, before in cost.float32.items():
        print(f'{name:15}{before:9.2f}{cost.int8[name]:9.2f}{cost.int8[name] - before:+9.2f}')
