"""A trained model from its checkpoint."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine import registry as root
from mmengine.config import Config
from torch import nn
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present

from radnet_mm.engine.checkpoint.description import Description, without_pretrained
from radnet_mm.engine.checkpoint.frozen_parts import pin_networks, restore_frozen
from radnet_mm.engine.checkpoint.trained_config import config_as_trained
from radnet_mm.engine.checkpoint.trust import require_registered
from radnet_mm.engine.config import (
    inference_pipeline,
    load_config,
    merge_options,
    reporting_mistakes,
    resolve_references,
)
from radnet_mm.errors import InputError
from radnet_mm.hardware import checked_device
from radnet_mm.registry import SCOPE
from radnet_mm.weights import load_exactly, read_checkpoint, weights_of

# Faster video loses frames, which would cost time and memory and show nothing new.
_PRETRAINED_FPS = 30.0


def load_model(
    source: str | Path, device: str = 'cpu', options: Mapping[str, Any] | None = None
) -> tuple[nn.Module, Description]:
    """Build the model that a checkpoint describes, in evaluation mode.

    Only registered types are built, and no code in the file is run. Nothing is downloaded but the
    frozen networks that it records by hash.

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
    consume_prefix_in_state_dict_if_present(weights_of(checkpoint), 'module.')
    restore_frozen(checkpoint, source)
    load_exactly(model, checkpoint, source)
    pin_networks(model, stored, source)
    description = replace(stored, model=cfg.to_dict()['model'], omitted={})
    return model.to(device).eval(), description


def untrained_model(cfg: Config) -> nn.Module:
    """Build a resolved config's model, if pretrained networks are all that it needs."""
    if str(cfg.get('model', {}).get('type')).endswith('PersonFinder'):
        with root.DefaultScope.overwrite_default_scope(SCOPE), reporting_mistakes(cfg.filename):
            model = root.MODELS.build(copy.deepcopy(cfg.model))
        if next(model.parameters(), None) is None:
            return model.eval()
    raise InputError(
        f'{cfg.filename} has parts to train, and no trained weights come with radnet_mm; give a '
        'checkpoint'
    )


def _pretrained(cfg: Config, device: str) -> tuple[nn.Module, Description]:
    built: Any = untrained_model(cfg)
    if built.classes is None:
        raise InputError(f"{cfg.filename}: name the actions, as its classifier's `classes`")
    pipeline = inference_pipeline(cfg) or [dict(type='StreamVideo')]
    metainfo = dict(classes=built.classes, fps=_PRETRAINED_FPS)
    return built.to(device), Description(cfg.to_dict()['model'], pipeline, metainfo)


def load_for_inference(
    model: str | Path | Config | None,
    weights: str | Path | None,
    device: str | None,
    options: Mapping[str, Any] | None,
) -> tuple[nn.Module, Description]:
    """Load a checkpoint, given as either argument, or a config's model with or without one."""
    if weights is None and isinstance(model, str | Path) and not str(model).endswith('.py'):
        model, weights = None, model
    if weights is None and model is None:
        raise InputError('Give a checkpoint as `weights`: no trained weights come with radnet_mm')
    device = checked_device(device)
    if weights is None:
        cfg = model if isinstance(model, Config) else load_config(str(model), options)
        return _pretrained(resolve_references(cfg), device)
    if model is None:
        return load_model(weights, device, options)
    settings = config_as_trained(str(model), options, weights).to_dict()
    built, stored = load_model(weights, device, {'model': {**settings['model'], '_delete_': True}})
    return built, replace(
        stored, test_pipeline=inference_pipeline(settings) or stored.test_pipeline
    )
