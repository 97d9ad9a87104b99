"""What `train` and `test` share."""

import argparse
import gc
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radnet_mm.errors import InputError

if TYPE_CHECKING:
    from mmengine.config import Config


def add_cfg_options(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        '--cfg-options', nargs='+', action='extend', default=[], metavar='KEY=VALUE', help=purpose
    )


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--work-dir', help='for logs and checkpoints (default: work_dirs/CONFIG)')
    add_cfg_options(
        parser, 'change settings of the config, as in train_cfg.max_iters=100 or key="[a,b]"'
    )
    parser.add_argument(
        '--launcher',
        choices=['none', 'pytorch', 'slurm', 'mpi'],
        default='none',
        help='what started the processes',
    )
    parser.add_argument('--local-rank', '--local_rank', default='0', help=argparse.SUPPRESS)


def parse_options(pairs: list[str]) -> dict[str, Any]:
    """Parse KEY=VALUE texts as MMEngine does."""
    from mmengine.config import DictAction

    options: dict[str, Any] = {}
    for pair in pairs:
        parsed = argparse.Namespace()
        try:
            DictAction([], 'options')(None, parsed, [pair])
        except (AssertionError, ValueError) as error:
            raise InputError(f'--cfg-options {pair}: write KEY=VALUE, with no spaces') from error
        options.update(parsed.options)
    return options


def run_stage(
    stage: str,
    args: argparse.Namespace,
    apply_flags: Callable[['Config', argparse.Namespace], 'Config'],
) -> None:
    """Load the config, let the command apply its own flags, and run 'train' or 'test'."""
    os.environ.setdefault('LOCAL_RANK', args.local_rank)
    with importing_stack():
        import torch.distributed
        from mmengine.registry import RUNNERS

        from radnet_mm.engine.config import load_config, reporting_mistakes

        cfg = load_config(args.config, parse_options(args.cfg_options))
        for key in ('model', f'{stage}_cfg', f'{stage}_dataloader'):
            if cfg.get(key) is None:
                raise InputError(f'{cfg.filename} defines no {key}')
        cfg.launcher = args.launcher
        cfg.work_dir = (
            args.work_dir or cfg.get('work_dir') or f'work_dirs/{Path(cfg.filename).stem}'
        )
        cfg = apply_flags(cfg, args)
        with reporting_mistakes(cfg.filename):
            runner = RUNNERS.get(cfg.get('runner_type', 'radnet_mm.VideoRunner')).from_cfg(cfg)
    with reporting_mistakes(cfg.filename):
        getattr(runner, stage)()
    # NCCL warns unless it is closed. Closing gloo can deadlock on the GIL in PyTorch 2.1.
    joined = torch.distributed.is_available() and torch.distributed.is_initialized()
    if joined and torch.distributed.get_backend() != 'gloo':
        torch.distributed.destroy_process_group()


@contextmanager
def importing_stack() -> Iterator[None]:
    """Importing makes a million lasting objects, which the collector would scan many times."""
    # The stack's use of old PyTorch names is nothing that a user can act on.
    warnings.filterwarnings('ignore', category=FutureWarning, module='mm|torch')
    warnings.filterwarnings('ignore', '(pkg_resources|TypedStorage) is deprecated')
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
