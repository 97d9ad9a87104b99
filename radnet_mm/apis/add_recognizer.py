"""A checkpoint with a `TubeRecognizer`, from a detector that was trained without one."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import DATASETS, DefaultScope

from radnet_mm.engine import config
from radnet_mm.engine.batches import leaf_datasets
from radnet_mm.engine.checkpoint import (
    load_model,
    record_frozen,
    without_pretrained,
    write_checkpoint,
)
from radnet_mm.engine.hooks.threshold import threshold_for
from radnet_mm.errors import InputError, some_names
from radnet_mm.models import TubeFinder
from radnet_mm.models.stages import Stages
from radnet_mm.process import keep_freed_memory
from radnet_mm.registry import SCOPE

_THRESHOLD_FRAMES = 1200


def add_recognizer(
    source: str | Path,
    cfg: Config,
    out: str | Path,
    device: str = 'cpu',
    recognizer_classes: Sequence[str] | None = None,
) -> None:
    """Give the detector in `source` the `model.recognizer` of `cfg`.

    Args:
        recognizer_classes: The names of the outputs of the recogniser's head, to use that head.
            Otherwise a classifier is fitted to the training data of `cfg`, as any refiner is.
    """
    keep_freed_memory()
    cfg = config.resolve_references(cfg)
    settings: dict[str, Any] = cfg.to_dict().get('model', {}).get('recognizer') or {}
    if not settings.get('pretrained'):
        raise InputError(f'{cfg.filename} has no model.recognizer with pretrained weights')
    finder, about = load_model(source)
    if not isinstance(finder, TubeFinder):
        raise InputError(f'{source} holds a {type(finder).__name__}, which finds no tubes')
    if recognizer_classes is not None:
        if unknown := [name for name in about.classes if name not in recognizer_classes]:
            raise InputError(
                f"The recogniser has no class for the detector's {some_names(unknown)}"
            )
        settings['labels'] = [recognizer_classes.index(name) for name in about.classes]

    with DefaultScope.overwrite_default_scope(SCOPE), config.reporting_mistakes(cfg.filename):
        others = about.model.get('stages')
        finder.stages = Stages.from_config(
            finder.num_classes, others, copy.deepcopy(settings), finder.camera
        )
        finder.stages.init_weights()
        finder.to(device)
        config.set_classes(cfg, about.classes)
        threshold = None
        if settings.get('labels') is None or settings.get('refiner') or others:
            for each in config.dataset_configs(cfg, 'train'):
                each['cache_gb'] = 0  # Each frame is read once at most.
            datasets = leaf_datasets(DATASETS.build(cfg.train_dataloader.dataset))
            finder.stages.fit(pair for each in datasets for pair in each.annotated_videos())
            threshold = threshold_for(finder, cfg, _THRESHOLD_FRAMES)
    model = {**about.model, 'recognizer': without_pretrained(settings)}
    described = replace(about, model=model, metainfo={**about.metainfo, 'threshold': threshold})
    weights = finder.cpu().state_dict()
    write_checkpoint(weights, record_frozen(weights, described, dict(recognizer=settings)), out)
