"""Train a model from a config."""

import argparse

from radnet_mm.commands import _runs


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
    with _runs.launched(args.local_rank):
        from radnet_mm.engine.runs import train

        train(
            args.config,
            _runs.parse_options(args.cfg_options),
            work_dir=args.work_dir,
            resume=args.resume == 'auto' or args.resume or False,
            validate=not args.no_validate,
            amp=args.amp,
            auto_scale_lr=args.auto_scale_lr,
            seed=args.seed,
            diff_rank_seed=args.diff_rank_seed,
            deterministic=args.deterministic,
            launcher=args.launcher,
        )
