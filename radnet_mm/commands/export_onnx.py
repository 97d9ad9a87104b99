"""Export a detector or a proposal model to ONNX, and check it in ONNX Runtime."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from radnet_mm.commands import _checkpoints
from radnet_mm.commands._runs import importing_stack, parse_options
from radnet_mm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _checkpoints.add_checkpoint_arguments(parser)
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help='for the graphs')
    parser.add_argument(
        '--tolerance', type=float, default=1e-4, help='on scores and places (default: %(default)s)'
    )


def run(args: argparse.Namespace) -> None:
    if not (find_spec('onnx') and find_spec('onnxruntime')):
        raise InputError('this needs two more packages: pip install onnx onnxruntime')
    with importing_stack():
        from radnet_mm.apis.onnx_export import export_onnx
        from radnet_mm.engine.checkpoint import load_model

        _checkpoints.import_user_modules(args.imports)
        model, description = load_model(args.checkpoint, options=parse_options(args.cfg_options))
    paths, difference = export_onnx(model, description, args.out, args.tolerance)
    print('Wrote', ' and '.join(map(str, paths)))
    print(f'ONNX Runtime differs from PyTorch by {difference:.1e} at most, at batch sizes 1 and 2.')
