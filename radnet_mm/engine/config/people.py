"""Configs of the models that find people with a pretrained detector."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from mmengine.config import Config

from radnet_mm.engine.config.loading import load_config, merge_options
from radnet_mm.engine.config.parts import nested_dicts
from radnet_mm.errors import InputError
from radnet_mm.weights import HUB_ADDRESS, HUB_PREFIX

#: A `transformers` model's name or folder, or an MMDetection config and its checkpoint; or none.
Detector = Literal[False] | str | PathLike | Sequence[str | PathLike]


def people_config(
    actions: Sequence[str] | None = None, options: Mapping[str, Any] | None = None
) -> Config:
    """The shipped model that follows people and, given `actions`, names what they do."""
    if actions is None:
        return load_config('_base_/models/people.py', options)
    cfg = load_config('_base_/models/people_text.py')
    cfg.model.stages.classifier.classes = [actions] if isinstance(actions, str) else list(actions)
    merge_options(cfg, options or {})
    return cfg


def detector_options(detector: Detector | None) -> dict[str, Any]:
    """The options that put this detector in a `PersonFinder`."""
    if detector is None:
        return {}
    if detector is False:
        return {'model.detector': None}
    names = [
        str(each) for each in ([detector] if isinstance(detector, str | PathLike) else detector)
    ]
    if len(names) != 1 + (bool(names) and names[0].endswith('.py')):
        raise InputError(
            "A detector is a `transformers` model's name or folder, or an MMDetection config and "
            f'its checkpoint; got {" ".join(names)}'
        )
    settings: dict[str, Any]
    if len(names) == 1:
        is_name = not Path(names[0]).exists() and HUB_ADDRESS.fullmatch(names[0])
        settings = dict(type='TransformersDetector', address=HUB_PREFIX * bool(is_name) + names[0])
    else:
        settings = dict(type='MMDetDetector', model=_mmdet_model(names[0]), address=names[1])
    # Most detectors give more to a doubtful box than DETR does.
    return {'model.detector': {'_delete_': True, **settings}, 'model.linker.strong_score': 0.3}


def _mmdet_model(name: str) -> dict[str, Any]:
    if not Path(name).is_file():
        raise InputError(f'{name}: no such MMDetection config')
    settings = load_config(name).to_dict()
    if 'model' not in settings:
        raise InputError(f'{name} defines no model')
    model = {'data_preprocessor': settings.get('data_preprocessor'), **settings['model']}
    for part in nested_dicts(model):
        part.pop('init_cfg', None)
    return model
