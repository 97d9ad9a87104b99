"""Train and score configs over splits, seeds and camera shake, and print the means."""

import argparse
from pathlib import Path

from radnet_mm.commands._runs import add_cfg_options, parse_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('configs', nargs='+', help='config files, or names of shipped ones')
    parser.add_argument(
        '--splits', type=int, nargs='+', default=[None], help="default: the config's own"
    )
    parser.add_argument('--seeds', type=int, nargs='+', default=[0], help='default: 0')
    parser.add_argument(
        '--one-seed',
        nargs='+',
        default=[],
        metavar='CONFIG',
        help='more configs, run with the first seed only',
    )
    parser.add_argument(
        '--shakes',
        nargs='+',
        default=['none'],
        help='strengths or camera paths to score at (default: none)',
    )
    parser.add_argument(
        '--held-out',
        type=float,
        default=0.0,
        metavar='SHARE',
        help='score on this share of the training videos instead of the test split, for tuning',
    )
    parser.add_argument(
        '--trunk',
        metavar='CHECKPOINT',
        help="take this checkpoint's backbone, freeze it, and train only necks and heads",
    )
    parser.add_argument('--jobs', type=int, default=1, help='runs at a time, sharing the cores')
    parser.add_argument(
        '--work-dir',
        type=Path,
        default=Path('work_dirs/experiment'),
        help='the same command resumes from what is here',
    )
    add_cfg_options(parser, 'change settings of all the configs')


def run(args: argparse.Namespace) -> int:
    from radnet_mm.apis.experiment import run_experiment

    table, failed = run_experiment(
        args.configs,
        parse_options(args.cfg_options),
        splits=args.splits,
        seeds=args.seeds,
        one_seed=args.one_seed,
        shakes=args.shakes,
        held_out=args.held_out,
        trunk=args.trunk,
        jobs=args.jobs,
        work_dir=args.work_dir,
    )
    print(table)
    return int(bool(failed))
