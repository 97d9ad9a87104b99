"""The `radnet-mm` command line.

Each public module here is one command: its docstring is the help, `add_arguments(parser)` declares
its options and `run(args)` does the work. Heavy imports go inside `run`, to keep `--help` quick.
Commands whose outputs may replace each other's name the same `OUTPUT_KIND`.
"""

import argparse
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from radnet_mm import __version__
from radnet_mm.errors import InputError
from radnet_mm.files import protected_outputs

# What a shell reports for SIGINT and SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors='backslashreplace')
    arguments = list(sys.argv[1:] if argv is None else argv)
    args = _build_parser(arguments).parse_args(arguments)
    command = import_module(f'{__name__}.{args.command}')
    try:
        with protected_outputs(getattr(command, 'OUTPUT_KIND', args.command), args.overwrite):
            status = command.run(args) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return _PIPE_CLOSED
    except (InputError, OSError) as error:
        message = str(error)
        if 'Original Traceback' in message:  # PyTorch adds that of a loader worker.
            message = message.rpartition(f'{type(error).__name__}: ')[2].strip()
        print(f'radnet-mm {args.command}: error: {message}', file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if find_spec('torch'):
            raise
        print(
            f'radnet-mm {args.command}: error: this needs {error.name}, which the small install '
            'lacks. Give `detect` an exported folder, or install the whole package.',
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED


def _build_parser(arguments: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog='radnet-mm', description='Find who does what, where and when in video.'
    )
    parser.add_argument('--version', action='version', version=__version__)
    commands = parser.add_subparsers(dest='command', required=True, metavar='COMMAND')
    names = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != '_']
    chosen = [name for name in arguments[:1] if name in names]
    for name in chosen or names:
        module = import_module(f'{__name__}.{name}')
        own = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        if not chosen:  # Only their names are shown, and some load NumPy for their options.
            continue
        module.add_arguments(own)
        own.add_argument(
            '--overwrite',
            *getattr(module, 'OVERWRITE_ALIASES', ()),
            action='store_true',
            help='replace files that this command did not write, or that were changed since',
        )
    return parser
