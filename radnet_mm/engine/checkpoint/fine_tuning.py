"""Starting from the weights of a model that may differ from this one."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from mmengine.logging import print_log
from torch import Tensor, nn

from radnet_mm.engine.checkpoint.description import Description
from radnet_mm.errors import InputError, some_names
from radnet_mm.weights import weights_of

# Fractions of a network's numbers.
_LEAST_LOADED = 0.1
_MOST_MISSHAPEN_IN_BACKBONE = 0.1


def load_what_fits(
    model: nn.Module, checkpoint: Mapping[str, Any], source: str | Path, classes: Sequence[str]
) -> None:
    """Load the tensors whose name and shape fit, and each class's rows by the class's name."""
    description = Description.read_from(checkpoint, source)
    trained_classes = description.classes if description else []
    layers = _class_layers(model, len(classes)) if classes and trained_classes else {}
    misshapen: set[str] = set()

    # A hook on each module sees the keys after the modules above it have migrated them.
    def adapt(module: nn.Module, weights: dict[str, Any], prefix: str, *_: Any) -> None:
        for name, own in [*module.named_parameters('', False), *module.named_buffers('', False)]:
            if isinstance(given := weights.get(prefix + name), Tensor):
                if module in layers:
                    given = _by_class(given, trained_classes, own, classes, layers[module])
                weights[prefix + name] = given
                if given is None or given.shape != own.shape:
                    misshapen.add(prefix + name)
                    del weights[prefix + name]

    with ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module._register_load_state_dict_pre_hook(adapt, with_module=True))
        fresh, unused = model.load_state_dict(weights_of(checkpoint), strict=False)

    every = dict(model.named_parameters())
    learnt = {name: each for name, each in every.items() if each.requires_grad}
    backbone = {name: each for name, each in learnt.items() if 'backbone' in name.split('.')}
    loaded = max(_fraction(each.keys() - set(fresh), each) for each in (every, learnt))
    if loaded < _LEAST_LOADED or _fraction(misshapen, backbone) > _MOST_MISSHAPEN_IN_BACKBONE:
        raise InputError(
            f'{source} holds another network: it gives {loaded:.0%} of the weights, and none for '
            f"{some_names(fresh)}. Use the config that it was trained with, or name a backbone's "
            'own weights in model.backbone.init_cfg.'
        )
    new_classes = [name for name in classes if layers and name not in trained_classes]
    for names, fate in (
        (fresh, 'has no fitting'),
        (new_classes, 'has no class'),
        (unused, 'has unused'),
    ):
        if names:
            print_log(f'{source} {fate} {some_names(names)}', 'current', logging.WARNING)


def _fraction(names: set[str], tensors: Mapping[str, Tensor]) -> float:
    total = sum(each.numel() for each in tensors.values())
    return sum(tensors[name].numel() for name in names & tensors.keys()) / max(total, 1)


def _class_layers(model: nn.Module, num_classes: int) -> dict[nn.Module, int]:
    """The layers that have a row for each class, with their logits: the classes and background."""
    layers: dict[nn.Module, int] = {}
    head: Any
    for head in model.modules():
        if getattr(head, 'num_classes', None) == num_classes:
            if hasattr(head, 'cls_convs'):
                layers |= dict.fromkeys(head.cls_convs, head.num_logits)
            elif isinstance(getattr(head, 'fc_cls', None), nn.Linear):
                layers[head.fc_cls] = head.fc_cls.out_features
    return layers


def _by_class(
    given: Tensor, trained: Sequence[str], own: Tensor, classes: Sequence[str], num_logits: int
) -> Tensor | None:
    """`own` with the rows of the classes that `given` has too; None if the anchors differ.

    Both are (A x logits, ...). A softmax has the background as its last logit.
    """
    rows = own.detach().cpu().unflatten(0, (-1, num_logits)).clone()
    has_background = len(given) == len(rows) * (len(trained) + 1)
    if given.shape != (len(rows) * (len(trained) + has_background), *own.shape[1:]):
        return None
    given = given.unflatten(0, (len(rows), -1))
    # A sigmoid is a softmax of one class against a background logit of 0.
    background = given[:, -1] if has_background else torch.zeros_like(given[:, -1])
    if num_logits > len(classes):
        rows[:, -1] = background
    else:
        given = given - background[:, None]
    for index, name in enumerate(classes):
        if name in trained:
            rows[:, index] = given[:, trained.index(name)]
    return rows.flatten(0, 1)
