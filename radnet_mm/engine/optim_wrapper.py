"""An optimiser wrapper that picks the fastest precision and never waits for the device."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.logging import print_log
from mmengine.optim import OptimWrapper
from torch import nn
from torch.optim import Optimizer

from radnet_mm.errors import one_of
from radnet_mm.hardware import PRECISIONS, autocast_for, has_fast_bfloat16, precision_dtype
from radnet_mm.registry import OPTIM_WRAPPERS


@OPTIM_WRAPPERS.register_module()
class AutocastOptimWrapper(OptimWrapper):
    """Runs the forward pass under bfloat16 autocast, on a CPU or a GPU, and fuses the optimiser.

    Args:
        precision: 'bfloat16', 'float32', or 'auto': the first where the hardware has it.

    Attributes:
        grad_norm: The gradient norm before the last clipping, still on the device.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        precision: str = 'auto',
        accumulative_counts: int = 1,
        clip_grad: dict | None = None,
    ) -> None:
        one_of(PRECISIONS, precision, 'optim_wrapper.precision')
        device = optimizer.param_groups[0]['params'][0].device
        _merge_equal_groups(optimizer)
        _fuse(optimizer, device)
        super().__init__(optimizer, accumulative_counts, clip_grad)
        self.grad_norm: torch.Tensor | None = None
        self._device = device
        self.precision = str(precision_dtype(precision, device)).removeprefix('torch.')
        print_log(f'Training in {self.precision} on {device}', 'current')
        if self.precision == 'bfloat16' and not has_fast_bfloat16(device):
            message = 'This hardware only emulates bfloat16; float32 is several times faster'
            print_log(message, 'current', logging.WARNING)

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), autocast_for(self._device, self.precision):
            yield

    def _clip_grad(self) -> None:
        parameters = [each for group in self.optimizer.param_groups for each in group['params']]
        self.grad_norm = self.clip_func(parameters, **self.clip_grad_kwargs)


def _merge_equal_groups(optimizer: Optimizer) -> None:
    """`paramwise_cfg` makes a group of each parameter, and each group costs its own kernels."""
    merged: dict[str, dict[str, Any]] = {}
    for group in optimizer.param_groups:
        settings = repr(sorted(item for item in group.items() if item[0] != 'params'))
        merged.setdefault(settings, {**group, 'params': []})['params'].extend(group['params'])
    optimizer.param_groups[:] = merged.values()


def _fuse(optimizer: Optimizer, device: torch.device) -> None:
    has_kernel = device.type == 'cuda' or (device.type == 'cpu' and torch.__version__ >= '2.4')
    if has_kernel and type(optimizer) in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD):
        for group in optimizer.param_groups:
            if group.get('fused', False) is None and group.get('foreach') is None:
                group['fused'] = True
