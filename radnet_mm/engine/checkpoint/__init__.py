"""Checkpoints that describe themselves in data, so that one file is enough for inference."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import registry as root
from mmengine.config import Config
from torch import nn

from radnet_mm import __version__
from radnet_mm.engine.config import merge_options, nested_dicts, reporting_mistakes
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.formats.tuples import mark_tuples, restore_tuples
from radnet_mm.registry import SCOPE
from radnet_mm.weights import load_exactly, read_checkpoint

FORMAT_VERSION = 1
_KEY = 'radnet_mm'
_MAX_DESCRIPTION_CHARACTERS = 2**22
_TRUSTED_SCOPES = (SCOPE, 'mmaction', 'mmdet')
# One of these classes passes its argument to eval().
_UNSAFE_MODULES = 'mmdet.models.task_modules.tracking'


@dataclass(frozen=True)
class Description:
    """What inference needs besides the weights.

    Attributes:
        model: The model's config, with its classes filled in and no pretrained weights named.
        test_pipeline: The transforms of the test data.
        metainfo: What the training data said of itself.
    """

    model: dict[str, Any]
    test_pipeline: list[dict[str, Any]]
    metainfo: dict[str, Any]

    @property
    def classes(self) -> list[str]:
        return list(self.metainfo.get('classes', ()))

    @property
    def fps(self) -> float | None:
        """The typical frame rate of the training videos, if known."""
        return self.metainfo.get('fps')

    def write_into(self, checkpoint: dict[str, Any]) -> None:
        fields = {'version': FORMAT_VERSION, 'package_version': __version__, **vars(self)}
        checkpoint.setdefault('meta', {})[_KEY] = json.dumps(mark_tuples(as_plain_data(fields)))

    @classmethod
    def read_from(cls, checkpoint: Mapping[str, Any], source: str | Path) -> 'Description | None':
        """Return the description in a checkpoint from `source`, or None if it has none."""
        meta = checkpoint.get('meta')
        if not isinstance(meta, dict) or _KEY not in meta:
            return None
        try:
            if len(meta[_KEY]) > _MAX_DESCRIPTION_CHARACTERS:
                raise ValueError(f'it is longer than {_MAX_DESCRIPTION_CHARACTERS} characters')
            fields = restore_tuples(json.loads(meta[_KEY]))
            if fields['version'] > FORMAT_VERSION:
                raise ValueError(f'its format {fields["version"]} needs a newer radnet_mm')
            return cls({**fields['model']}, [*fields['test_pipeline']], {**fields['metainfo']})
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f'{source}: cannot read its description: {error}') from error


def load_model(
    source: str | Path, device: str = 'cpu', options: Mapping[str, Any] | None = None
) -> tuple[nn.Module, Description]:
    """Build the model that a checkpoint describes, in evaluation mode.

    Only registered types are built, no code in the file is run, and nothing else is downloaded.

    Args:
        source: A path, URL or `hf://` address.
        options: Settings to change, such as `{'model.test_cfg.precision': 'float32'}`.
    """
    checkpoint = read_checkpoint(source)
    stored = Description.read_from(checkpoint, source)
    if stored is None:
        raise InputError(f'{source} does not describe its model; test it with its config instead')
    require_registered([stored.model, stored.test_pipeline], source)
    cfg = Config(dict(model=without_pretrained(stored.model)), cfg_text=' ', filename=str(source))
    merge_options(cfg, options or {})
    with root.DefaultScope.overwrite_default_scope(SCOPE), reporting_mistakes(source):
        model = root.MODELS.build(copy.deepcopy(cfg.model))
    load_exactly(model, checkpoint, source)
    description = Description(cfg.to_dict()['model'], stored.test_pipeline, stored.metainfo)
    return model.to(device).eval(), description


def write_checkpoint(weights: Mapping[str, Any], description: Description, out: str | Path) -> None:
    """Save what `load_model` reads."""
    checkpoint: dict[str, Any] = dict(state_dict=weights)
    description.write_into(checkpoint)
    with atomic_output(out) as partial:
        torch.save(checkpoint, partial)


def without_pretrained(model: Mapping[str, Any]) -> dict[str, Any]:
    """Copy a model's config without what says how to initialise it."""
    copied = as_plain_data(model)
    for part in nested_dicts(copied):
        part.pop('init_cfg', None)
        if part.get('pretrained'):
            part['pretrained'] = None
    return copied


def as_plain_data(value: Any) -> Any:
    """Copy a value using only the types that every PyTorch version loads safely."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {as_plain_data(key): as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [as_plain_data(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return str(value) if isinstance(value, Path) else value


def require_registered(settings: Any, source: str | Path) -> None:
    """Check the names in a config from a file. MMEngine would import any that it does not know."""
    for part in nested_dicts(settings):
        _check_names(part, source)


def _check_names(part: Mapping[str, Any], source: str | Path) -> None:
    scope = part.get('_scope_')
    if scope is not None and str(scope) not in (*_TRUSTED_SCOPES, *root.MODELS.children):
        raise InputError(f'{source} uses the scope {scope!r}; import its registry first')
    if 'type' in part:
        found = _registered(str(part['type']))
        if found is None or getattr(found, '__module__', '').startswith(_UNSAFE_MODULES):
            raise InputError(
                f'{source} names the type {part["type"]!r}, which is not a registered module that '
                'is safe to build. If it is your own, import it first.'
            )


def _registered(type_name: str) -> Any:
    prefix, _, name = type_name.rpartition('.')
    for scope in [prefix] if prefix else _TRUSTED_SCOPES:
        if scope in _TRUSTED_SCOPES:
            import_module(f'{scope}.registry')
        for parent in (root.MODELS, root.TASK_UTILS, root.TRANSFORMS):
            registry = parent if scope == parent.scope else parent.children.get(scope)
            if registry is None:
                continue
            registry.import_from_location()
            found = registry.module_dict.get(name) or parent.module_dict.get(name)
            if found is not None:
                return found
    return None
