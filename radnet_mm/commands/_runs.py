"""What `train` and `test` share."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from radnet_mm.errors import InputError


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


@contextmanager
def launched(local_rank: str) -> Iterator[None]:
    """Set this process up for a runner, and leave its process group afterwards."""
    os.environ.setdefault('LOCAL_RANK', local_rank)
    with importing_stack():
        import torch.distributed

        import radnet_mm.engine.runner  # noqa: F401
    yield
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
        atexit.register(_let_triton_end)


def _let_triton_end() -> None:
    """It would list its frozen objects as leaks. Otherwise, leaving them speeds the exit."""
    if 'triton' in sys.modules:
        gc.unfreeze()
