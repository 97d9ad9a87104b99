"""Train a model from a config."""

import argparse
from typing import TYPE_CHECKING

from radnet_mm.commands import _runs
from radnet_mm.errors import InputError

if TYPE_CHECKING:
    from mmengine.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument(
        '--resume',
        nargs='?',
        const='auto',
        metavar='CHECKPOINT',
        help='continue from a checkpoint (default: the last in the work folder)',
    )
    parser.add_argument(
        '--amp', action='store_true', help='use mixed precision, whatever the config says'
    )
    parser.add_argument('--no-validate', action='store_true', help='skip validation')
    parser.add_argument(
        '--auto-scale-lr', action='store_true', help='scale the learning rate to the batch size'
    )
    parser.add_argument('--seed', type=int, help='random seed')
    parser.add_argument('--diff-rank-seed', action='store_true', help='seed each process apart')
    parser.add_argument(
        '--deterministic', action='store_true', help='use only deterministic algorithms'
    )
    _runs.add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    _runs.run_stage('train', args, _apply_flags)


def _apply_flags(cfg: 'Config', args: argparse.Namespace) -> 'Config':
    from radnet_mm.engine.config import drop_stage

    if args.no_validate:
        drop_stage(cfg, 'val')
    if args.resume is not None:
        cfg.resume = True
        cfg.load_from = None if args.resume == 'auto' else args.resume
    if args.amp:
        _use_mixed_precision(cfg)
    if args.auto_scale_lr:
        if 'base_batch_size' not in (cfg.get('auto_scale_lr') or {}):
            raise InputError(f'--auto-scale-lr: {cfg.filename} lacks auto_scale_lr.base_batch_size')
        cfg.auto_scale_lr.enable = True
    if args.seed is not None and not 0 <= args.seed < 2**31:
        raise InputError(f'--seed {args.seed}: use a number from 0 to {2**31 - 1}')
    cfg.randomness = {'seed': None, **(cfg.get('randomness') or {})}
    for key in ('seed', 'diff_rank_seed', 'deterministic'):
        value = getattr(args, key)
        if value is not None and value is not False:
            cfg.randomness[key] = value
    return cfg


def _use_mixed_precision(cfg: 'Config') -> None:
    import torch

    from radnet_mm.hardware import has_fast_bfloat16

    wrapper = cfg.get('optim_wrapper') or {}
    wrapper.pop('precision', None)
    if torch.cuda.is_available() and not has_fast_bfloat16('cuda'):
        wrapper.update(type='AmpOptimWrapper', loss_scale=wrapper.get('loss_scale', 'dynamic'))
    else:
        for key in ('loss_scale', 'dtype'):
            wrapper.pop(key, None)
        wrapper.update(type='radnet_mm.AutocastOptimWrapper', precision='bfloat16')
