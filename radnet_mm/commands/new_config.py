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
    model = parser.add_mutually_exclusive_group()
    model.add_argument(
        '--radnet',
        action='store_true',
        help='train a RADNet that suits the data (default: fit stages behind a person detector)',
    )
    model.add_argument(
        '--base',
        metavar='CONFIG',
        help='the config to inherit (for segments, by default pairs_xclip_ucf24.py)',
    )
    parser.add_argument('--checkpoint', help='fine-tune from this model; its classes may differ')
    parser.add_argument('--train-split', help="(default: the first named 'train...')")
    parser.add_argument('--test-split', help="(default: the first named 'test...' or 'val...')")


def run(args: argparse.Namespace) -> None:
    with importing_stack():
        from radnet_mm.engine.config.own_data import write_own_config
        from radnet_mm.engine.config.own_segments import is_for_proposals, write_proposal_config

    splits = args.train_split, args.test_split
    arguments = args.annotations, args.videos, args.out, args.base, args.checkpoint, *splits
    remark = ''
    if is_for_proposals(args.annotations, args.base):
        write_proposal_config(*arguments)
    elif (minutes := write_own_config(*arguments, stages=not args.radnet)) is not None:
        length = f'{minutes:.0f} minutes' if minutes >= 1.5 else 'a minute'
        remark = f'It fits stages behind a person detector, in about {length} on this processor.\n'
    elif not (args.radnet or args.base or args.checkpoint):
        remark = 'It trains a RADNet, since an actor has two labels at once.\n'
    command = f'mim train radnet_mm {shlex.quote(str(args.out))}'
    print(f'Wrote {args.out}. {remark}Train with:\n  {command}')
