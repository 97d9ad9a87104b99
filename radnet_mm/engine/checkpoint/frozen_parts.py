"""A checkpoint stores what was trained, and records its frozen networks by hash."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from radnet_mm.engine.checkpoint.description import Description
from radnet_mm.engine.config import nested_dicts
from radnet_mm.errors import InputError
from radnet_mm.frozen import Pin
from radnet_mm.weights import HUB_PREFIX, hub_file_address, weights_of

_BUNDLED = 'frozen_files/'


def record_frozen(
    weights: dict[str, Any], description: Description, model: Mapping[str, Any]
) -> Description:
    """Record the frozen networks, and delete from `weights` what their files hold too.

    Args:
        model: Its config, which still names the `pretrained` weights of the stages.
    """
    pins = {address: Pin.of(address) for address in _addresses(description.model)}
    omitted = {}
    for stage in nested_dicts([model.get('stages'), model.get('recognizer')]):
        source = str(stage.get('pretrained'))
        if source.startswith(HUB_PREFIX) and (file := hub_file_address(source)).endswith('tensors'):
            pin = Pin.of(file)
            if names := _same_tensors(weights, safetensors.torch.load_file(pin.locate())):
                pins[file], omitted[file] = pin, names
                for key in names:
                    del weights[key]
    return replace(description, frozen=[vars(pin) for pin in pins.values()], omitted=omitted)


def restore_frozen(checkpoint: dict[str, Any], source: str | Path) -> None:
    """Make a checkpoint's weights those of its whole model, and unpack any bundled files."""
    description, weights = Description.read_from(checkpoint, source), weights_of(checkpoint)
    if description is None:
        return
    pins = _pins(description, source)
    keys = [key for key in weights if key.startswith(_BUNDLED)]
    if bundle := {key.removeprefix(_BUNDLED): weights.pop(key) for key in keys}:
        for pin in pins.values():
            pin.unpack(bundle)
    for address, names in description.omitted.items():
        stored = safetensors.torch.load_file(pins[address].locate())
        weights.update({key: stored[name] for key, name in names.items()})


def pin_networks(model: nn.Module, description: Description, source: str | Path) -> None:
    """Let each `FrozenNetwork` that the checkpoint names read only the files that it records."""
    pins = _pins(description, source)
    for part in model.modules():
        if hasattr(part, 'pin') and part.address in pins:
            part.pin = pins[str(part.address)]  # type: ignore[assignment]


def bundled(checkpoint: dict[str, Any], source: str | Path) -> tuple[dict[str, Any], Description]:
    """The weights and description of a checkpoint that needs no network."""
    restore_frozen(checkpoint, source)
    description, weights = Description.read_from(checkpoint, source), dict(weights_of(checkpoint))
    if description is None:
        raise InputError(f'{source} does not describe its model; radnet_mm did not train it')
    pins = [
        pin for pin in _pins(description, source).values() if pin.address not in description.omitted
    ]
    for pin in pins:
        weights |= {_BUNDLED + digest: content for digest, content in pin.pack().items()}
    return weights, replace(description, frozen=[vars(pin) for pin in pins], omitted={})


def _addresses(model: Mapping[str, Any]) -> list[str]:
    return [str(part['address']) for part in nested_dicts(model) if 'address' in part]


def _pins(description: Description, source: str | Path) -> dict[str, Pin]:
    try:
        pins = {each['address']: Pin(**each) for each in description.frozen}
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f'{source}: cannot read its frozen networks: {error}') from error
    for address in (*_addresses(description.model), *description.omitted):
        if address not in pins:
            raise InputError(f'{source} names the network {address!r}, but not its hash')
    return pins


def _same_tensors(weights: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, str]:
    """For each weight of a stage that equals a stored one whose name ends its own, that name."""
    return {
        key: name
        for key, weight in weights.items()
        if key.startswith('stages.')
        for name in (key.split('.', depth)[-1] for depth in range(key.count('.') + 1))
        if name in stored and stored[name].dtype == weight.dtype
        if torch.equal(stored[name], weight.cpu())
    }
