"""Write a short config that trains on your own annotations and videos."""

import argparse
import shlex
from pathlib import Path

from radnet_mm.commands._runs import importing_stack

OVERWRITE_ALIASES = ['--force']


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('annotations', type=Path, help='tubes or segments, as convert writes them')
    parser.add_argument('--videos', type=Path, required=True, metavar='DIR')
    parser.add_argument('--out', type=Path, required=True, metavar='CONFIG.py')
    parser.add_argument(
        '--base',
        metavar='CONFIG',
        help="the config to inherit (default: radnet_r18_jhmdb.py, or the checkpoint's; "
        'for segments, pairs_xclip_ucf24.py)',
    )
    parser.add_argument('--checkpoint', help='fine-tune from this model; its classes may differ')
    parser.add_argument('--train-split', help="(default: the first named 'train...')")
    parser.add_argument('--test-split', help="(default: the first named 'test...' or 'val...')")


def run(args: argparse.Namespace) -> None:
    with importing_stack():
        from radnet_mm.engine.config.own_data import write_own_config
        from radnet_mm.engine.config.own_segments import is_for_proposals, write_proposal_config

    splits = args.train_split, args.test_split
    is_temporal = is_for_proposals(args.annotations, args.base)
    write = write_proposal_config if is_temporal else write_own_config
    write(args.annotations, args.videos, args.out, args.base, args.checkpoint, *splits)
    print(f'Wrote {args.out}. Train with:\n  mim train radnet_mm {shlex.quote(str(args.out))}')
