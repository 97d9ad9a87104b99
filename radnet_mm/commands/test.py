"""Score a checkpoint on a config's test data."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands import _runs
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs

if TYPE_CHECKING:
    from mmengine.config import Config

OUTPUT_KIND = 'results'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument('weights', nargs='?', metavar='CHECKPOINT', help='as --checkpoint')
    parser.add_argument('--checkpoint', help='a path, URL or hf:// address')
    parser.add_argument('--out', help='write the tubes or proposals to this JSON file')
    parser.add_argument('--dump', help='write every sample and prediction to this pickle file')
    parser.add_argument('--show-dir', help='draw truth and detections into this folder')
    parser.add_argument('--interval', type=int, default=1, help='draw one video in this many')
    _runs.add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if (args.checkpoint is None) == (args.weights is None):
        raise InputError('name one checkpoint, with --checkpoint FILE')
    if args.dump and not args.dump.endswith(('.pkl', '.pickle')):
        raise InputError(f'--dump {args.dump}: the name must end in .pkl')
    if args.out and not args.out.endswith('.json'):
        raise InputError(f'--out {args.out}: the name must end in .json')
    _runs.run_stage('test', args, _apply_flags)


def _apply_flags(cfg: 'Config', args: argparse.Namespace) -> 'Config':
    from radnet_mm.engine.config import dataset_configs, drop_stage, resolve_references

    # References may point into the stages that are dropped.
    cfg = resolve_references(cfg)
    drop_stage(cfg, 'train')
    drop_stage(cfg, 'val')
    cfg.load_from = args.checkpoint or args.weights
    cfg.resume = False
    inputs = [cfg.load_from, *(each.get('ann_file') for each in dataset_configs(cfg, 'test'))]
    check_outputs(
        [Path(name) for name in (args.out, args.dump) if name],
        [Path(name) for name in inputs if name],
    )
    # A checkpoint's weights are already the averaged ones.
    hooks = cfg.get('custom_hooks') or []
    cfg.custom_hooks = [hook for hook in hooks if not hook['type'].endswith('EMAHook')]

    evaluator = cfg.get('test_evaluator') or []
    metrics = [evaluator] if isinstance(evaluator, dict) else list(evaluator)
    if args.out and metrics:
        metrics[0]['outfile'] = args.out
    if args.dump:
        cfg.test_evaluator = [*metrics, dict(type='DumpResults', out_file_path=args.dump)]
    if args.show_dir:
        if 'visualization' not in cfg.get('default_hooks', {}):
            raise InputError(f'--show-dir: {cfg.filename} has no default_hooks.visualization')
        cfg.default_hooks.visualization.update(
            enable=True, out_dir=args.show_dir, interval=args.interval
        )
    return cfg
