"""What a config leaves open until it is run: classes, validation and the package's hooks."""

import copy
from collections.abc import Sequence
from pathlib import Path

from mmengine.config import Config
from mmengine.registry import DATASETS, DefaultScope

from radnet_mm.engine.config.parts import dataset_configs, nested_dicts
from radnet_mm.errors import InputError

# Added to every run, so that configs which were saved or written without them have them too.
_HOOKS = dict(
    prepare='PrepareModelHook', threshold='ThresholdHook', describe='DescribeCheckpointHook'
)


def work_dir_of(cfg: Config) -> str:
    """The folder for a run's output."""
    return str(cfg.get('work_dir') or Path('work_dirs', Path(cfg.filename or 'run').stem))


def prepare_run(cfg: Config) -> None:
    """Settle validation in a resolved config, and add the hooks that any runner needs."""
    check_validation(cfg)
    hooks = {name: dict(type=f'radnet_mm.{kind}') for name, kind in _HOOKS.items()}
    cfg.default_hooks = {**hooks, **(cfg.get('default_hooks') or {})}


def lacks_classes(cfg: Config) -> bool:
    """Whether the model has a `num_classes=None` or a `classes=None` to fill in."""
    parts = nested_dicts(cfg.get('model'))
    return any(None in (part.get('num_classes', 0), part.get('classes', 0)) for part in parts)


def annotated_classes(cfg: Config, stage: str) -> list[str]:
    """The classes of a stage's annotations; for several data sets, their union."""
    classes: dict[str, None] = {}
    with DefaultScope.overwrite_default_scope(cfg.get('default_scope')):
        for settings in dataset_configs(cfg, stage):
            dataset = DATASETS.build({**copy.deepcopy(settings), 'lazy_init': True})
            classes.update(dict.fromkeys(dataset.metainfo.get('classes', ())))
    if not classes:
        raise InputError(f'{cfg.filename}: the {stage} data name no classes; set num_classes')
    return list(classes)


def set_classes(cfg: Config, classes: Sequence[str]) -> None:
    """Fill in each `num_classes` or `classes` that is None, and number all data sets alike."""
    for part in nested_dicts(cfg.get('model')):
        if part.get('num_classes', 0) is None:
            part['num_classes'] = len(classes)
        if part.get('classes', 0) is None:
            part['classes'] = list(classes)
    for stage in ('train', 'val', 'test'):
        for dataset in dataset_configs(cfg, stage):
            if 'split' in dataset or 'metainfo' in dataset:
                dataset['metainfo'] = {**(dataset.get('metainfo') or {}), 'classes': list(classes)}


def drop_stage(cfg: Config, stage: str) -> None:
    """Remove everything that only 'train', 'val' or 'test' uses."""
    others = ['optim_wrapper', 'param_scheduler'] if stage == 'train' else [f'{stage}_evaluator']
    for key in (f'{stage}_cfg', f'{stage}_dataloader', *others):
        cfg[key] = None


def check_validation(cfg: Config) -> None:
    """Switch validation off if no video is held out; refuse a "best" chosen on other videos."""
    validation = dataset_configs(cfg, 'val')
    if validation and all(
        dataset.get('subset') == 'held_out' and not dataset.get('held_out')
        for dataset in validation
    ):
        drop_stage(cfg, 'val')
        return
    hooks = [cfg.get('default_hooks'), cfg.get('custom_hooks')]
    if not any(hook.get('save_best') for hook in nested_dicts(hooks)):
        return
    for stage in ('train', 'test'):
        for other in dataset_configs(cfg, stage):
            if any(_share_videos(dataset, other) for dataset in validation):
                raise InputError(
                    f'{cfg.filename}: save_best would choose a checkpoint on {stage} videos. Give '
                    "the training and validation data the same held_out, and the latter subset='"
                    "held_out'; or set save_best=None."
                )


def _share_videos(validation: dict, other: dict) -> bool:
    if 'split' not in validation or any(
        validation.get(key) != other.get(key) for key in ('ann_file', 'split')
    ):
        return False
    kept_apart = validation.get('subset') == 'held_out' != other.get('subset')
    same_choice = all(
        validation.get(key, 0) == other.get(key, 0) for key in ('held_out', 'held_out_seed')
    )
    return not (kept_apart and same_choice)
