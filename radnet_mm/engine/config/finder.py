"""A config's finder with random weights, for questions about its shape."""

from collections.abc import Mapping
from typing import Any

from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope

from radnet_mm.engine.checkpoint import without_pretrained
from radnet_mm.engine.config import nested_dicts, reporting_mistakes
from radnet_mm.errors import InputError
from radnet_mm.registry import MODELS, SCOPE


def untrained_finder(settings: Mapping[str, Any], num_classes: int, source: str) -> Any:
    """Build the `model` of resolved `settings`, without any second stage. `source` names them."""
    if 'linker' not in settings.get('model', {}):
        raise InputError(f'{source} is not the config of a tube detector')
    model = without_pretrained(settings['model'])
    model = {key: value for key, value in model.items() if key not in ('recognizer', 'stages')}
    for part in nested_dicts(model):
        if part.get('num_classes', 0) is None:
            part['num_classes'] = num_classes
    with DefaultScope.overwrite_default_scope(SCOPE), reporting_mistakes(source):
        return MODELS.build(ConfigDict(model))
