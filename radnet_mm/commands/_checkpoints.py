"""What the commands that build a model from its checkpoint share."""

import argparse
import ast
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from radnet_mm.commands._runs import add_cfg_options, parse_options
from radnet_mm.errors import InputError
from radnet_mm.files import file_hash


def add_checkpoint_arguments(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        '--checkpoint',
        required=required,
        help='a path, URL or hf:// address; for `detect`, also an exported folder',
    )
    add_cfg_options(parser, "change the model's settings, as in model.test_cfg.nms_threshold=0.5")
    parser.add_argument(
        '--import',
        dest='imports',
        nargs='+',
        default=[],
        metavar='MODULE',
        help='your own modules that register parts of the model',
    )


def add_people_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--actions',
        nargs='+',
        metavar='TEXT',
        help='what people may be doing, in words; with no --checkpoint either, they are followed',
    )
    parser.add_argument(
        '--detector',
        nargs='+',
        metavar='MODEL',
        help='in place of DETR: a transformers model, or an MMDetection config and checkpoint',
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


def model_options(args: argparse.Namespace) -> dict[str, Any]:
    """The `--cfg-options`. For an exported model, which needs no MMEngine, they are literals."""
    from radnet_mm.inference.exported.manifest import is_exported

    if not is_exported(args.checkpoint):
        return parse_options(args.cfg_options)
    pairs = (pair.partition('=') for pair in args.cfg_options)
    return {key: _literal(key, text) for key, _, text in pairs}


def _literal(key: str, text: str) -> Any:
    try:
        return ast.literal_eval(text.capitalize())  # MMEngine takes `true` too.
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f'--cfg-options {key}: write KEY=VALUE, with a number, a list, True, False or None'
        ) from error


def content_key(source: str) -> str:
    """The hash of a file, a download or an export; else, as for a shipped config, the name."""
    from radnet_mm.inference.exported.manifest import NAME, is_exported

    if is_exported(source):  # Its manifest has the hashes of its graphs.
        manifest = Path(source).expanduser() / NAME
        return file_hash(manifest) if manifest.is_file() and not manifest.is_symlink() else source

    from radnet_mm.weights import local_copy

    path = local_copy(source)
    return file_hash(path) if path.is_file() else source
