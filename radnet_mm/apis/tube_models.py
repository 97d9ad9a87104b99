"""A checkpoint's model, or a pretrained one, ready for the inferencer."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

from radnet_mm.engine.checkpoint import Description, load_for_inference
from radnet_mm.engine.config import reporting_mistakes
from radnet_mm.engine.config.people import Detector, detector_options, people_config
from radnet_mm.errors import InputError
from radnet_mm.inference.loaded import LoadedModel
from radnet_mm.models import PersonFinder, TubeFinder
from radnet_mm.registry import SCOPE


def described_model(
    model: str | Path | None,
    weights: str | Path | None,
    device: str | None,
    cfg_options: Mapping[str, Any],
    actions: Sequence[str] | None,
    detector: Detector | None,
) -> tuple[Any, Description]:
    """The model that these arguments of `RADNetInferencer` mean."""
    if actions is not None and (model or weights):
        raise InputError(f'{weights or model} has its own classes; give it or actions, not both')
    options = {**detector_options(detector), **cfg_options}
    given = model if model or weights else people_config(actions, options)
    return load_for_inference(given, weights, device, options)


def ready_to_detect(
    finder: Any, description: Description, source: str | Path | None
) -> LoadedModel:
    if not isinstance(finder, TubeFinder):
        raise InputError(
            f'{source} holds a {type(finder).__name__}, which does not find tubes in video alone. '
            'For temporal proposals, use `propose`.'
        )
    # Synthetic shake is for experiments: it would move the boxes off the user's picture.
    steps = [
        {key: step[key] for key in step if key != 'shake'} for step in description.test_pipeline
    ]
    if not steps:
        raise InputError(f'{source} lacks its test pipeline')
    # A checkpoint may not name a file to read; boxes come with each video.
    steps = [step for step in steps if not step['type'].endswith('LoadPersonBoxes')]
    with DefaultScope.overwrite_default_scope(SCOPE), reporting_mistakes(source):
        pipeline = Compose(copy.deepcopy(steps))
    if isinstance(finder, PersonFinder):
        finder.load_networks()
    threshold = description.metainfo.get('threshold')
    return LoadedModel(finder, pipeline, description.classes, description.fps, threshold)
