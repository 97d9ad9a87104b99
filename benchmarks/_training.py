"""A shipped config's real training loop, timed step by step."""

import os
import tempfile
import time
from pathlib import Path

import torch
from mmengine.hooks import Hook

from radnet_mm.engine.checkpoint import without_pretrained
from radnet_mm.engine.config import load_config
from radnet_mm.engine.runner import VideoRunner


class StepTimer(Hook):
    """Times the steps after `warm_up`, and how much of that they waited for data."""

    priority = 'LOWEST'

    def __init__(self, warm_up: int) -> None:
        self.warm_up, self.waited, self.last_batch = warm_up, 0.0, None

    def before_train_iter(self, runner, batch_idx, data_batch=None) -> None:
        if runner.iter >= self.warm_up:
            self.waited += time.perf_counter() - self.ended
        self.last_batch = data_batch

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None) -> None:
        done = runner.iter + 1
        if done in (self.warm_up, runner.max_iters) and torch.cuda.is_available():
            torch.cuda.synchronize()
        self.ended = time.perf_counter()
        if done == self.warm_up:
            self.started = self.ended
        self.steps = done - self.warm_up

    @property
    def step_seconds(self) -> float:
        return (self.ended - self.started) / self.steps


def time_training(
    shared: Path, config: str, warm_up: int, steps: int, **options: object
) -> tuple[StepTimer, VideoRunner]:
    os.environ['RADNET_DATA'] = str(shared / 'data')
    with tempfile.TemporaryDirectory() as work_dir:
        settings = {
            'work_dir': work_dir,
            'log_level': 'ERROR',
            'data.skip_missing': True,
            'data.held_out': 0.0,
            'train_cfg.max_iters': warm_up + steps,
            'default_hooks.checkpoint': None,
            'param_scheduler': None,
            'optim_wrapper.optimizer.lr': 1e-5,
            'randomness.seed': 0,
        }
        cfg = load_config(config, {**settings, **options})
        cfg.model = without_pretrained(cfg.model)
        runner, timer = VideoRunner.from_cfg(cfg), StepTimer(warm_up)
        runner.register_hook(timer)
        runner.train()
    return timer, runner
