"""What a checkpoint says of itself, in versioned JSON, and saving one that says it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.config import Config

from radnet_mm import __version__
from radnet_mm.engine.config import inference_pipeline, nested_dicts
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.formats.tuples import mark_tuples, restore_tuples
from radnet_mm.weights import read_checkpoint

#: Version 1 loads too: a module whose keys have changed renames them in `load_state_dict`.
FORMAT_VERSION = 2
_KEY = 'radnet_mm'
_MAX_DESCRIPTION_CHARACTERS = 2**22


@dataclass(frozen=True)
class Description:
    """What inference needs besides the weights.

    Attributes:
        model: The model's config, with its classes filled in and no pretrained weights named.
        test_pipeline: The transforms of the test data.
        metainfo: What the training data said of itself.
        frozen: The fields of a `Pin` for each pretrained network that the weights leave out.
        omitted: By the address of its file, the name there of each weight that is left out.
    """

    model: dict[str, Any]
    test_pipeline: list[dict[str, Any]]
    metainfo: dict[str, Any]
    frozen: list[dict[str, Any]] = field(default_factory=list)
    omitted: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        return list(self.metainfo.get('classes', ()))

    @property
    def fps(self) -> float | None:
        """The typical frame rate of the training videos, if known."""
        return self.metainfo.get('fps')

    @classmethod
    def of_config(cls, cfg: Config, metainfo: dict[str, Any]) -> 'Description':
        """Describe the model of a completed config."""
        settings = cfg.to_dict()
        model = without_pretrained(settings['model'])
        if settings.get('data_preprocessor'):
            model.setdefault('data_preprocessor', settings['data_preprocessor'])
        return cls(model, inference_pipeline(settings), metainfo)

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
            for part in nested_dicts(fields['model']):
                part.pop('offset_loss_weight', None)  # Of format 1; only training read it.
            return cls(
                {**fields['model']},
                [*fields['test_pipeline']],
                {**fields['metainfo']},
                [*fields.get('frozen', ())],
                {**fields.get('omitted', {})},
            )
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f'{source}: cannot read its description: {error}') from error


def read_description(source: str | Path) -> Description | None:
    """The description in a file, without its weights."""
    return Description.read_from(read_checkpoint(source, 'meta'), source)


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
