"""Strings such as `'@model.clip_len'`, which keep each setting in one place."""

import copy
from typing import Any

from mmengine.config import Config

from radnet_mm.engine.config.parts import dataset_configs, nested_dicts
from radnet_mm.engine.config.writing import QuickConfig
from radnet_mm.errors import InputError
from radnet_mm.registry import is_reference


def resolve_references(cfg: Config) -> Config:
    """Return a copy in which each string such as `'@model.clip_len'` is that entry's value."""
    settings = cfg.to_dict()
    _hold_out_of_training_data(settings)
    _count_in_epochs(settings)

    def look_up(reference: str, chain: tuple[str, ...]) -> Any:
        if reference in chain:
            raise InputError(f'{cfg.filename}: circular reference {" -> ".join(chain)}')
        value: Any = settings
        for key in reference[1:].split('.'):
            if isinstance(value, str):
                value = resolve(value, (*chain, reference))
            try:
                value = value[int(key) if isinstance(value, list | tuple) else key]
            except (LookupError, TypeError, ValueError):
                raise InputError(f'{cfg.filename}: {reference} refers to no setting') from None
        return resolve(value, (*chain, reference))

    def resolve(value: Any, chain: tuple[str, ...]) -> Any:
        if isinstance(value, dict):
            return {key: resolve(item, chain) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(resolve(item, chain) for item in value)
        if is_reference(value):
            return look_up(value, chain)
        return value

    resolved = resolve(settings, ())
    _train_with_camera(resolved)
    _decode_at_input_size(resolved)
    return QuickConfig(resolved, cfg_text=cfg.text or ' ', filename=cfg.filename)


def _train_with_camera(cfg: dict[str, Any]) -> None:
    """Any pipeline's clips get the estimates that the model will have in testing."""
    if camera := (cfg.get('model') or {}).get('camera'):
        for step in nested_dicts(cfg.get('train_dataloader')):
            if str(step.get('type')).endswith('DecodeClip'):
                step.setdefault('camera', copy.deepcopy(camera))


def _decode_at_input_size(cfg: dict[str, Any]) -> None:
    """Training and testing halve large frames alike. Flow is measured on whole ones."""
    size = (cfg.get('model') or {}).get('input_size')
    for part in nested_dicts(cfg) if size else ():
        kind = str(part.get('type')).rpartition('.')[2]
        modalities = {step.get('modality', 'rgb') for step in nested_dicts(part)}
        if kind == 'StreamVideo' or (kind == 'TubeDataset' and modalities == {'rgb'}):
            part.setdefault('min_size', size)


def _hold_out_of_training_data(cfg: dict[str, Any]) -> None:
    """Held-out videos follow training data that were set on the loader and not in `data`."""

    def follow(held_out: dict, training: dict) -> None:
        for key in held_out.keys() & training.keys():
            if is_reference(held_out[key]) and held_out[key].startswith('@data.'):
                held_out[key] = copy.deepcopy(training[key])
            elif isinstance(held_out[key], dict) and isinstance(training[key], dict):
                follow(held_out[key], training[key])

    training, validation = dataset_configs(cfg, 'train'), dataset_configs(cfg, 'val')
    if len(training) == len(validation) == 1 and validation[0].get('subset') == 'held_out':
        follow(validation[0], training[0])


def _count_in_epochs(cfg: dict[str, Any]) -> None:
    """With `train_cfg.max_epochs`, change what a config inherits from a schedule in iterations."""
    loop = cfg.get('train_cfg') or {}
    if 'max_epochs' not in loop:
        return
    for part in nested_dicts(cfg.get('param_scheduler')):
        if part.get('end') == '@train_cfg.max_iters':
            del part['end']  # MMEngine's default is the end of training.
    sampler = cfg['train_dataloader'].get('sampler') or {}
    if loop.pop('max_iters', None) or sampler.get('type') == 'InfiniteSampler':
        loop.pop('by_epoch', None)
        loop['type'] = 'EpochBasedTrainLoop'
        if sampler.get('type') == 'InfiniteSampler':
            sampler['type'] = 'DefaultSampler'
        saving = (cfg.get('default_hooks') or {}).get('checkpoint') or {}
        if saving.get('by_epoch') is False:
            saving.update(by_epoch=True, interval=1)
        cfg['log_processor'] = {**(cfg.get('log_processor') or {}), 'by_epoch': True}
