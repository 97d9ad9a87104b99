"""The one place that decides whether a run starts afresh, fine-tunes or resumes."""

import warnings
from pathlib import Path

from mmengine.config import Config

from radnet_mm.engine import config
from radnet_mm.engine.checkpoint import Description
from radnet_mm.engine.work_dir import last_checkpoint
from radnet_mm.errors import InputError
from radnet_mm.weights import read_checkpoint


def choose_start(cfg: Config) -> str | None:
    """Return the checkpoint to resume, and give `cfg` its seed and its order of classes.

    `resume` is a checkpoint, or True for the work folder's last. With nothing to resume, a run
    fine-tunes from `load_from`, or else starts afresh.
    """
    classes = config.annotated_classes(cfg, 'train') if config.lacks_classes(cfg) else []
    source = cfg.get('resume')
    if source is True and (source := last_checkpoint(Path(cfg.work_dir))) is None:
        how = f'fine-tuning from {cfg.load_from}' if cfg.get('load_from') else 'starting afresh'
        warnings.warn(f'{cfg.work_dir} has no checkpoint to resume; {how}', stacklevel=1)
    if source:
        classes = _continue(cfg, str(source), classes)
    if classes:
        config.set_classes(cfg, classes)
    return str(source) if source else None


def _continue(cfg: Config, source: str, classes: list[str]) -> list[str]:
    """Take the checkpoint's seed and return its classes, or refuse a config that has others."""
    checkpoint = read_checkpoint(source, map_location='meta')
    instead = f'To start a new run from these weights, use --cfg-options load_from={source}.'
    if not {'meta', 'message_hub', 'optimizer'} <= checkpoint.keys():
        raise InputError(f'{source} holds no training state to resume. {instead}')
    seed, wanted = checkpoint['meta'].get('seed'), (cfg.get('randomness') or {}).get('seed')
    if wanted not in (None, seed):
        raise InputError(f'{source} was trained with the seed {seed}, not {wanted}. {instead}')
    # The sampler is built before resuming, and must already shuffle as it did then.
    cfg.merge_from_dict({'randomness.seed': seed})
    description = Description.read_from(checkpoint, source)
    if description and cfg.model.get('motion') and not description.model.get('motion'):
        _drop_motion(cfg)
    trained = description.classes if description else []
    if classes and trained and set(classes) != set(trained):
        raise InputError(f'{source} was trained on the classes {trained}, not {classes}. {instead}')
    return trained or classes


def _drop_motion(cfg: Config) -> None:
    """The run began before its config had `motion`, and before the offsets had their own rates."""
    cfg.model.motion = None
    for part in config.nested_dicts(cfg.get('optim_wrapper')):
        for key in ('offset_convs', 'deform_convs'):
            part.get('custom_keys', {}).pop(key, None)
