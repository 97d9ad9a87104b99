"""Strip a checkpoint to its weights and description, for sharing."""

import argparse
from pathlib import Path

from radnet_mm.commands._runs import importing_stack
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('checkpoint', help='a path, URL or hf:// address')
    parser.add_argument(
        '--out',
        type=Path,
        default='model.safetensors',
        help='ends in .safetensors or .pth (default: %(default)s, which hf:// looks for)',
    )
    parser.add_argument('--half', action='store_true', help='store kernels in 16 bits')


def run(args: argparse.Namespace) -> None:
    if args.out.suffix not in ('.safetensors', '.pth'):
        raise InputError(f'--out {args.out}: the name must end in .safetensors or .pth')
    check_outputs([args.out], [Path(args.checkpoint)])
    with importing_stack():
        from radnet_mm.engine.checkpoint.publishing import publish

    digest = publish(args.checkpoint, args.out, args.half)
    print(f'Wrote {args.out}: {args.out.stat().st_size / 1e6:.1f} MB, SHA-256 {digest}')
