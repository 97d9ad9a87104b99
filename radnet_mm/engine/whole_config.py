"""A config with nothing left open, for stock MMEngine."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import init_default_scope

from radnet_mm.engine import config
from radnet_mm.engine.checkpoint import read_description
from radnet_mm.engine.features.missing import provide_features
from radnet_mm.registry import SCOPE


def load_config(name: str | Path, options: Mapping[str, Any] | None = None) -> Config:
    """Read a config as MMEngine's own `Runner` and registries need it, and enter its scope.

    References are resolved. The classes are those of the training annotations, in the order of
    `load_from` if it has the same; without the annotations they are those of `load_from`.

    Args:
        name: A file, or the name of a shipped config.
        options: Settings to change first, such as `{'data.ann_file': 'tubes.json'}`.
    """
    cfg = config.resolve_references(config.load_config(name, options))
    init_default_scope(cfg.get('default_scope', SCOPE))
    cfg.work_dir = config.work_dir_of(cfg)
    provide_features(cfg, extract=False)
    if config.lacks_classes(cfg):
        trained = read_description(cfg.load_from) if cfg.get('load_from') else None
        classes = trained.classes if trained else []
        files = [
            Path(each.get('data_root') or '', each.get('ann_file') or '')
            for each in config.dataset_configs(cfg, 'train')
        ]
        if files and all(file.exists() for file in files):
            annotated = config.annotated_classes(cfg, 'train')
            classes = classes if set(classes) == set(annotated) else annotated
        if classes:
            config.set_classes(cfg, classes)
        else:
            message = f'{name}: no annotations give the classes; set data.ann_file or load_from'
            warnings.warn(message, stacklevel=2)
    config.prepare_run(cfg)
    return cfg
