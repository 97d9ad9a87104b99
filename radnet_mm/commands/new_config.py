"""Write a short config that trains on your own annotations and videos."""

import argparse
import shlex
from pathlib import Path

from radnet_mm.commands._runs import importing_stack
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs, write_whole

OVERWRITE_ALIASES = ['--force']


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('annotations', type=Path, help='a tube file, or a supported pickle')
    parser.add_argument('--videos', type=Path, required=True, metavar='DIR')
    parser.add_argument('--out', type=Path, required=True, metavar='CONFIG.py')
    parser.add_argument(
        '--base',
        metavar='CONFIG',
        help="the config to inherit (default: radnet_r18_jhmdb.py, or the checkpoint's)",
    )
    parser.add_argument('--checkpoint', help='fine-tune from this model; its classes may differ')
    parser.add_argument('--train-split', help="(default: the first named 'train...')")
    parser.add_argument('--test-split', help="(default: the first named 'test...' or 'val...')")


def run(args: argparse.Namespace) -> None:
    if args.out.suffix != '.py':
        raise InputError(f'--out {args.out}: the name must end in .py')
    check_outputs([args.out], [args.annotations])
    if args.base and Path(args.base).resolve() == args.out.resolve():
        raise InputError(f'{args.out} cannot inherit from itself; choose another name')
    with importing_stack():
        from radnet_mm.engine.config.own_data import own_config

    splits = args.train_split, args.test_split
    text = own_config(args.annotations, args.videos, args.base, args.checkpoint, *splits)
    write_whole(args.out, text)
    print(f'Wrote {args.out}. Train with:\n  mim train radnet_mm {shlex.quote(str(args.out))}')
