"""The `radnet_mm` scope: children of MMEngine's registries, which load their modules on first use.

Importing this module also applies the repairs in `radnet_mm.upstream`, so it must come before
`mmdet.models` and `mmaction.models`.
"""

import re
from functools import wraps
from importlib import import_module
from typing import Any

from mmengine import registry as root
from mmengine.registry import Registry
from mmengine.runner import CheckpointLoader

from radnet_mm import upstream, weights
from radnet_mm.errors import InputError

SCOPE = 'radnet_mm'
_REFERENCE = re.compile(r'@[A-Za-z_]\w*(\.\w+)*')
_UNKNOWN_TYPE = re.compile(r'(?P<type>\S+) is not in the \w+::(?P<kind>.+?) registry')

upstream.repair_imports()
upstream.allow_mmengine_checkpoints()
upstream.repair_color_jitter()
CheckpointLoader.register_scheme(weights.HUB_PREFIX, weights.read_checkpoint)


def is_reference(value: Any) -> bool:
    """Whether a setting stands for another, as `'@model.clip_len'` does."""
    return isinstance(value, str) and bool(_REFERENCE.fullmatch(value))


def unknown_type_message(message: str) -> str | None:
    """Shorten MMEngine's message about an unknown type, and say which package has that type."""
    if (unknown := _UNKNOWN_TYPE.match(message)) is None:
        return None
    found = [
        f"type='{scope}.{unknown['type']}'"
        for scope in ('mmaction', 'mmdet')
        for registry in vars(import_module(f'{scope}.registry')).values()
        if getattr(registry, 'scope', None) == scope and registry.name == unknown['kind']
        if '.' not in unknown['type'] and unknown['type'] in registry
    ]
    return f'{unknown[0]}. Write {" or ".join(found)}.' if found else unknown[0]


class _Registry(Registry):
    def build(self, cfg: dict, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().build(cfg, *args, **kwargs)
        except KeyError as error:
            error.args = tuple(unknown_type_message(str(each)) or each for each in error.args)
            raise


class _DataRegistry(_Registry):
    """Its classes refuse references. They check for themselves, as any registry may build them."""

    def _register_module(self, module: Any, *args: Any, **kwargs: Any) -> None:
        initialise = module.__init__

        @wraps(initialise)
        def checked(instance: Any, *values: Any, **settings: Any) -> None:
            if reference := next(filter(is_reference, settings.values()), None):
                raise InputError(
                    f'{module.__name__} was given the reference {reference!r}. Read the config '
                    'with radnet_mm.load_config(NAME, options), which resolves it.'
                )
            initialise(instance, *values, **settings)

        module.__init__ = checked
        super()._register_module(module, *args, **kwargs)


def _child(parent: Registry, *packages: str, kind: type[Registry] = _Registry) -> Registry:
    locations = [f'{SCOPE}.{package}' for package in packages]
    return kind(parent.name, parent=parent, scope=SCOPE, locations=locations)


# `engine` itself imports nothing, so its parts are named.
RUNNERS = _child(root.RUNNERS, 'engine.runner')
RUNNER_CONSTRUCTORS = _child(root.RUNNER_CONSTRUCTORS)
LOOPS = _child(root.LOOPS, 'engine.loops')
HOOKS = _child(root.HOOKS, 'engine.hooks')
LOG_PROCESSORS = _child(root.LOG_PROCESSORS)

DATASETS = _child(root.DATASETS, 'datasets', kind=_DataRegistry)
DATA_SAMPLERS = _child(root.DATA_SAMPLERS)
TRANSFORMS = _child(root.TRANSFORMS, 'datasets.transforms', kind=_DataRegistry)
FUNCTIONS = _child(root.FUNCTIONS, 'models')

MODELS = _child(root.MODELS, 'models')
MODEL_WRAPPERS = _child(root.MODEL_WRAPPERS)
WEIGHT_INITIALIZERS = _child(root.WEIGHT_INITIALIZERS)
TASK_UTILS = _child(root.TASK_UTILS, 'models')

OPTIMIZERS = _child(root.OPTIMIZERS)
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, 'engine.optim_wrapper')
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS)
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS)

METRICS = _child(root.METRICS, 'evaluation.metrics')
EVALUATOR = _child(root.EVALUATOR)

VISUALIZERS = _child(root.VISUALIZERS)
VISBACKENDS = _child(root.VISBACKENDS, 'engine.logs')
INFERENCERS = _child(root.INFERENCERS, 'apis.registered')
