"""What the commands that build a model from its checkpoint share."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from radnet_mm.commands._runs import add_cfg_options
from radnet_mm.errors import InputError
from radnet_mm.files import file_hash


def add_checkpoint_arguments(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument('--checkpoint', required=required, help='a path, URL or hf:// address')
    add_cfg_options(parser, "change the model's settings, as in model.test_cfg.nms_threshold=0.5")
    parser.add_argument(
        '--import',
        dest='imports',
        nargs='+',
        default=[],
        metavar='MODULE',
        help='your own modules that register parts of the model',
    )


def import_user_modules(names: Sequence[str]) -> None:
    """Import modules from the current folder or the environment. A checkpoint never may."""
    if names:
        sys.path.append(str(Path.cwd()))
    for name in names:
        try:
            import_module(name)
        except ImportError as error:
            raise InputError(f'--import {name}: {error}') from error


def model_key(args: argparse.Namespace) -> tuple:
    """What the model of `add_checkpoint_arguments` is made from, once its modules are imported."""
    modules = [sys.modules[name].__file__ or name for name in args.imports]
    return [content_key(each) for each in (args.checkpoint, *modules) if each], args.cfg_options


def content_key(source: str) -> str:
    """The hash of a file or of a download; else, as for a shipped config, the name."""
    from radnet_mm.weights import local_copy

    path = local_copy(source)
    return file_hash(path) if path.is_file() else source
