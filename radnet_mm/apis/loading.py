"""A trained model from MMEngine's inferencer arguments."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from radnet_mm.engine import config
from radnet_mm.engine.checkpoint import Description, load_model
from radnet_mm.errors import InputError
from radnet_mm.hardware import checked_device
from radnet_mm.weights import read_checkpoint


def load_for_inference(
    model: str | Path | None,
    weights: str | Path | None,
    device: str | None,
    options: Mapping[str, Any] | None,
) -> tuple[nn.Module, Description]:
    """Load a checkpoint, given as either argument, or a config's model with a checkpoint."""
    if weights is None and model is not None and not str(model).endswith('.py'):
        model, weights = None, model
    if weights is None:
        raise InputError('Give a checkpoint as `weights`: no trained weights come with radnet_mm')
    device = checked_device(device)
    if model is None:
        return load_model(weights, device, options)
    cfg = config.resolve_references(config.load_config(model, options))
    if stored := Description.read_from(read_checkpoint(weights, 'meta'), weights):
        config.set_classes(cfg, stored.classes)
    settings = cfg.to_dict()
    built, stored = load_model(weights, device, {'model': {**settings['model'], '_delete_': True}})
    tested = config.dataset_configs(settings, 'test')
    return built, replace(stored, test_pipeline=tested[0]['pipeline']) if tested else stored
