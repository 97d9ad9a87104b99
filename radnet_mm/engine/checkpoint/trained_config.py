"""A config for testing a checkpoint, although the shipped configs may have changed since."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmengine.config import Config

from radnet_mm.engine import config
from radnet_mm.engine.checkpoint.description import read_description, without_pretrained
from radnet_mm.engine.checkpoint.trust import require_registered
from radnet_mm.shipped import shipped_configs

# These say how a network's outputs are used, which a config may choose after training.
_DECODING = (
    'linker',
    'test_cfg',
    'fusion',
    'flow_weight',
    'window_stride',
    'look',
    'looks_per_second',
    'change_cost',
    'margin',
)
_ABSENT: Any = object()


def config_as_trained(
    name: str | Path, options: Mapping[str, Any] | None, source: str | Path
) -> Config:
    """Load and resolve a config, with the classes and the network of the checkpoint `source`.

    The checkpoint replaces only what shipped configs say of the network. The user's own files
    and `options` are obeyed.
    """
    asked = config.resolve_references(config.load_config(name, options))
    trained = read_description(source)
    if trained is None or 'model' not in asked:
        return asked
    own, shipped = without_pretrained(trained.model), _shipped_model(Path(asked.filename))
    cfg = asked
    suits_data = _kind(own, trained.test_pipeline) == _kind(
        asked.model, config.inference_pipeline(asked)
    )
    if shipped and suits_data:
        require_registered(own, source)
        explicit = {key: v for key, v in (options or {}).items() if key.split('.')[0] == 'model'}
        others = {key: v for key, v in (options or {}).items() if key not in explicit}
        cfg = config.load_config(name, others)
        given = without_pretrained(config.resolve_references(cfg).model)
        # How one kind of model decodes says nothing of another.
        decoding = {key: given[key] for key in _DECODING if key in given and _same_type(own, given)}
        cfg.model = _merge(own, shipped, given) | decoding
        config.merge_options(cfg, explicit)
        cfg = config.resolve_references(cfg)
    if not any(step.get('min_size') for step in trained.test_pipeline):
        for part in config.nested_dicts(list(cfg.values())):  # It learnt from whole frames.
            part.update({'min_size': None} if 'min_size' in part else {})
    for each in (cfg, asked) if trained.classes else ():
        config.set_classes(each, trained.classes)
    if taken := differing_keys(without_pretrained(cfg.model), without_pretrained(asked.model)):
        message = f"{source} was trained with another {taken}; using the checkpoint's"
        warnings.warn(message, stacklevel=1)
    return cfg


def differing_keys(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    """The settings in which two models differ, for a message."""
    return ', '.join(key for key in {**first, **second} if first.get(key) != second.get(key))


def _kind(model: Mapping[str, Any], pipeline: list[dict]) -> tuple[str, list[str]]:
    """What must agree for the config's data to suit the network."""
    steps = config.nested_dicts(pipeline)
    modalities = [step['modality'] for step in steps if step.get('modality', 'rgb') != 'rgb']
    kind = str(model.get('type')).rpartition('.')[2]
    return 'DAPs' if kind == 'SpanProposer' else kind, modalities


def _same_type(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return len({str(each.get('type')).rpartition('.')[2] for each in (first, second)}) == 1


def _shipped_model(path: Path) -> dict[str, Any] | None:
    """The model of the shipped config that this one is, or that it inherits."""
    if path.resolve().is_relative_to(shipped_configs().resolve()):
        return without_pretrained(config.load_config(path).get('model') or {})
    with suppress(SyntaxError):  # The file may be Python only once its variables are filled in.
        bases = [path.parent / base for base in Config._get_base_files(str(path))]
        return next(filter(None, map(_shipped_model, filter(Path.is_file, bases))), None)
    return None


def _merge(trained: Any, shipped: Any, given: Any) -> Any:
    """`trained`, with the user's changes: those that turned `shipped` into `given`."""
    versions = trained, shipped, given
    if given == shipped:
        return trained
    if all(isinstance(each, dict) for each in versions) and _same_type(shipped, given):
        merged = {
            key: _merge(*(each.get(key, _ABSENT) for each in versions)) for key in trained | given
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    return given
