"""Training and testing a config: what the commands of these names do."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mmengine
import torch
from mmengine.config import Config
from mmengine.evaluator import DumpResults
from mmengine.registry import RUNNERS
from torch import nn

from radnet_mm.engine import config
from radnet_mm.engine.checkpoint import config_as_trained, untrained_model
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output, check_outputs
from radnet_mm.hardware import has_fast_bfloat16
from radnet_mm.registry import METRICS


def train(
    name: str | Path,
    options: Mapping[str, Any] | None = None,
    *,
    work_dir: str | Path | None = None,
    resume: bool | str | Path = False,
    validate: bool = True,
    amp: bool = False,
    auto_scale_lr: bool = False,
    seed: int | None = None,
    diff_rank_seed: bool = False,
    deterministic: bool = False,
    launcher: str = 'none',
) -> nn.Module:
    """Train a config and return the model. The arguments are the flags of `mim train`.

    Args:
        name: A file, or the name of a shipped config.
        options: Settings to change, such as `{'train_cfg.max_iters': 100}`.
        resume: A checkpoint, or True for the last one in the work folder.
    """
    cfg = config.load_config(name, options)
    if not validate:
        config.drop_stage(cfg, 'val')
    if resume:
        cfg.resume = True if resume is True else str(resume)
    if amp:
        _use_mixed_precision(cfg.get('optim_wrapper') or {})
    if auto_scale_lr:
        if 'base_batch_size' not in (cfg.get('auto_scale_lr') or {}):
            raise InputError(f'--auto-scale-lr: {cfg.filename} lacks auto_scale_lr.base_batch_size')
        cfg.auto_scale_lr.enable = True
    if seed is not None and not 0 <= seed < 2**31:
        raise InputError(f'--seed {seed}: use a number from 0 to {2**31 - 1}')
    flags = dict(
        seed=seed, diff_rank_seed=diff_rank_seed or None, deterministic=deterministic or None
    )
    given = {key: value for key, value in flags.items() if value is not None}
    cfg.randomness = {'seed': None, **(cfg.get('randomness') or {}), **given}
    return _run('train', cfg, work_dir, launcher)


def test(
    name: str | Path,
    checkpoint: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    work_dir: str | Path | None = None,
    out: str | Path | None = None,
    dump: str | Path | None = None,
    show_dir: str | Path | None = None,
    interval: int = 1,
    launcher: str = 'none',
) -> dict[str, float]:
    """Score a checkpoint, or a model that needs none. The arguments are `mim test`'s flags."""
    for flag, path, suffixes in (('out', out, ['.json']), ('dump', dump, ['.pkl', '.pickle'])):
        if path and Path(path).suffix not in suffixes:
            raise InputError(f'--{flag} {path}: the name must end in {suffixes[0]}')
    if checkpoint is None:
        cfg = config.resolve_references(config.load_config(name, options))
        untrained_model(cfg)
    else:
        cfg = config_as_trained(name, options, checkpoint)
    config.drop_stage(cfg, 'train')
    config.drop_stage(cfg, 'val')
    cfg.load_from = checkpoint and str(checkpoint)
    annotations = [each.get('ann_file') for each in config.dataset_configs(cfg, 'test')]
    check_outputs([out, dump], [checkpoint, *annotations])
    # A checkpoint's weights are already the averaged ones.
    hooks = cfg.get('custom_hooks') or []
    cfg.custom_hooks = [hook for hook in hooks if not hook['type'].endswith('EMAHook')]

    evaluator = cfg.get('test_evaluator') or []
    metrics = [evaluator] if isinstance(evaluator, dict) else list(evaluator)
    if out and metrics:
        metrics[0]['outfile'] = str(out)
    if dump:
        cfg.test_evaluator = [*metrics, dict(type='radnet_mm.DumpSamples', out_file_path=str(dump))]
    if show_dir:
        if 'visualization' not in cfg.get('default_hooks', {}):
            raise InputError(f'--show-dir: {cfg.filename} has no default_hooks.visualization')
        cfg.default_hooks.visualization.update(
            enable=True, out_dir=str(show_dir), interval=interval
        )
    return _run('test', cfg, work_dir, launcher)


@METRICS.register_module()
class DumpSamples(DumpResults):
    """MMEngine's `DumpResults`, under the rule for outputs."""

    def compute_metrics(self, results: list) -> dict:
        with atomic_output(self.out_file_path) as partial:
            mmengine.dump(results, partial)
        return {}


def _run(stage: str, cfg: Config, work_dir: str | Path | None, launcher: str) -> Any:
    for key in ('model', f'{stage}_cfg', f'{stage}_dataloader'):
        if cfg.get(key) is None:
            raise InputError(f'{cfg.filename} defines no {key}')
    cfg.launcher = launcher
    cfg.work_dir = str(work_dir or config.work_dir_of(cfg))
    with config.reporting_mistakes(cfg.filename):
        runner = RUNNERS.get(cfg.get('runner_type', 'radnet_mm.VideoRunner')).from_cfg(cfg)
        return getattr(runner, stage)()


def _use_mixed_precision(wrapper: dict) -> None:
    wrapper.pop('precision', None)
    if torch.cuda.is_available() and not has_fast_bfloat16('cuda'):
        wrapper.update(type='AmpOptimWrapper', loss_scale=wrapper.get('loss_scale', 'dynamic'))
    else:
        for key in ('loss_scale', 'dtype'):
            wrapper.pop(key, None)
        wrapper.update(type='radnet_mm.AutocastOptimWrapper', precision='bfloat16')
