"""Logging that does not stall training."""

import math
from typing import Any

import torch
from mmengine.hooks import LoggerHook, RuntimeInfoHook
from mmengine.runner import Runner

from radnet_mm.errors import InputError
from radnet_mm.registry import HOOKS


@HOOKS.register_module()
class DeferredInfoHook(RuntimeInfoHook):
    """Keeps the losses on the device until they are logged, and stops a run that has diverged.

    The stock hook reads them after every step, which makes the host wait for the GPU.
    """

    def __init__(self) -> None:
        self._pending: list[tuple[str, torch.Tensor]] = []

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        scalars = {**(outputs or {}), 'grad_norm': getattr(runner.optim_wrapper, 'grad_norm', None)}
        self._pending += [
            (name, torch.as_tensor(value).detach().reshape(()))
            for name, value in scalars.items()
            if value is not None
        ]
        loggers = [hook for hook in runner.hooks if isinstance(hook, LoggerHook)]
        if (
            all(self.every_n_inner_iters(batch_idx, hook.interval) for hook in loggers[:1])
            or self.end_of_epoch(runner.train_dataloader, batch_idx)
            or self.is_last_train_iter(runner)
        ):
            self._flush(runner)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        self._flush(runner)

    def _flush(self, runner: Runner) -> None:
        if not self._pending:
            return
        names, tensors = zip(*self._pending)
        self._pending = []
        values = torch.stack([each.to(tensors[0].device, torch.float32) for each in tensors])
        for name, value in zip(names, values.tolist()):
            if name == 'loss' and not math.isfinite(value):
                raise InputError(
                    f'the loss became {value} by iteration {runner.iter + 1}. Lower '
                    'optim_wrapper.optimizer.lr, or set optim_wrapper.clip_grad.max_norm.'
                )
            runner.message_hub.update_scalar(f'train/{name}', value)
