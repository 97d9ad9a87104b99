"""Which of the types that a file names may be built."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from mmengine import registry as root

from radnet_mm.engine.config import nested_dicts
from radnet_mm.errors import InputError
from radnet_mm.registry import SCOPE

_TRUSTED_SCOPES = (SCOPE, 'mmaction', 'mmdet')
# One of these classes passes its argument to eval().
_UNSAFE_MODULES = 'mmdet.models.task_modules.tracking'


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
