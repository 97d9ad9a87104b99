"""Train and score configs over splits, seeds and camera shake, and print the means."""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

from radnet_mm.commands._runs import add_cfg_options, parse_options
from radnet_mm.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('configs', nargs='+', help='config files, or names of shipped ones')
    parser.add_argument('--splits', type=int, nargs='+', default=[1], help='default: 1')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0], help='default: 0')
    parser.add_argument(
        '--one-seed',
        nargs='+',
        default=[],
        metavar='CONFIG',
        help='more configs, run with the first seed only',
    )
    parser.add_argument(
        '--shakes', nargs='+', default=['none'], help='strengths to score at (default: none)'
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
        help='freeze this backbone, store its maps, and train only necks and heads: far quicker',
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
    from radnet_mm.apis.experiment import Trial, run_trials, summarize

    if args.jobs < 1:
        raise InputError(f'--jobs {args.jobs}: use 1 or more')
    options = parse_options(args.cfg_options)
    plan = [
        *product(args.configs, args.splits, args.seeds),
        *product(args.one_seed, args.splits, args.seeds[:1]),
    ]
    settle = Trial.plan
    if args.trunk:
        from radnet_mm.apis.frozen_trunk import FrozenTrunkTrial  # It loads all the models.

        settle = partial(FrozenTrunkTrial.plan, trunk=args.trunk)
    trials = [
        settle(config, split, seed, args.held_out, options, args.shakes, args.work_dir)
        for config, split, seed in dict.fromkeys(plan)
    ]
    failed = run_trials(trials, args.jobs)
    print(summarize([trial for trial in trials if trial not in failed]))
    return int(bool(failed))
