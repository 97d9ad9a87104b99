"""Reading a config, with the user's options, and reporting the mistakes in it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmengine.config import Config

from radnet_mm.errors import InputError
from radnet_mm.registry import is_reference, unknown_type_message
from radnet_mm.shipped import config_path, leave_classes_open, whole_configs

_WRONG_ARGUMENT = re.compile(r'__init__\(\) (got an unexpected keyword|missing \d+ required)')
# The runner reads these although a config need not mention them.
_OPTIONAL_SETTINGS = frozenset(
    """activation_checkpointing auto_scale_lr compile custom_hooks data_preprocessor default_hooks
    efficient_conv_bn_eval env_cfg experiment_name find_unused_parameters load_from log_level
    log_processor model_wrapper_cfg param_scheduler randomness resume sync_bn test_cfg
    test_dataloader test_evaluator val_cfg val_dataloader val_evaluator visualizer work_dir
    """.split()  # noqa: SIM905
)


def load_config(name: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """Read a config and merge `options`, whose keys are dotted. References stay unresolved.

    As in mim, a path that does not exist is looked up by file name among the shipped configs.
    """
    path = Path(name if Path(name).is_file() else config_path(name))
    try:
        cfg = Config.fromfile(path)
    except Exception as error:  # A config is the user's own Python.
        if (base := Path(getattr(error, 'filename', None) or '').name) in whole_configs():
            raise InputError(
                f'{path}: its base {base} is not at that path. Write '
                f"_base_ = __import__('radnet_mm').config_path({base!r})"
            ) from error
        raise InputError(f'{path}: {type(error).__name__}: {error}') from error
    leave_classes_open(cfg.get('model') or {})
    merge_options(cfg, options or {})
    return cfg


def merge_options(cfg: Config, options: Mapping[str, Any]) -> None:
    """Merge settings with dotted keys, and refuse those that nothing would read."""
    for key, value in options.items():
        section, *inner = _target_of(key, cfg)
        if section not in cfg and section not in _OPTIONAL_SETTINGS:
            raise InputError(f'cannot set {key}: {cfg.filename} has no setting {section!r}')
        if section == 'data' and inner and inner[0] not in cfg.data:
            raise InputError(f'cannot set {key}: data has only {", ".join(cfg.data)}')
        try:
            cfg.merge_from_dict({'.'.join([section, *inner]): value})
        except (KeyError, TypeError) as error:
            raise InputError(f'cannot set {key} in {cfg.filename}: {error}') from error


def _target_of(key: str, cfg: Config) -> list[str]:
    """The steps of a key. One that leads through a reference leads into what that refers to."""
    steps: list[str] = key.split('.')
    value: Any = cfg
    for depth, step in enumerate(steps[:-1], start=1):
        value = value.get(step) if isinstance(value, Config | dict) else None
        if is_reference(value):
            return [*value[1:].split('.'), *steps[depth:]]
    return steps


@contextmanager
def reporting_mistakes(source: str | Path | None) -> Iterator[None]:
    """Report an unknown type or argument in a config as the user's mistake."""
    try:
        yield
    except (KeyError, TypeError) as error:
        message = str(error.args[0]) if error.args else ''
        mistake = message if _WRONG_ARGUMENT.search(message) else unknown_type_message(message)
        if mistake is None:
            raise
        raise InputError(f'{source}: {mistake}') from error
