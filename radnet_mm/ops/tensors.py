"""Decoding on PyTorch's tensors, so that a GPU never waits for the host."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from radnet_mm.inference.arrays import Arrays
from radnet_mm.ops.cuda import has_triton


class Tensors(Arrays):
    """`Arrays` on a device."""

    xp = torch

    def __init__(self, device: torch.device | str) -> None:
        self.device = torch.device(device)
        self._on_gpu = self.device.type == 'cuda'

    def put(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return (tensor.pin_memory() if self._on_gpu else tensor).to(self.device, non_blocking=True)

    def fetch(self, arrays: Sequence[Tensor]) -> Callable[[], list[np.ndarray]]:
        on_host = [each.to('cpu', non_blocking=self._on_gpu).numpy() for each in arrays]
        copied = torch.cuda.current_stream(self.device).record_event() if self._on_gpu else None

        def wait() -> list[np.ndarray]:
            if copied is not None:
                copied.synchronize()
            return on_host

        return wait

    def arange(self, count: int) -> Tensor:
        return torch.arange(count, device=self.device)

    def contiguous(self, array: Tensor) -> Tensor:
        return array.contiguous()

    def windows(self, array: Tensor, length: int) -> Tensor:
        return array.unfold(0, length, 1)

    def largest(self, keys: Tensor, count: int) -> Tensor:
        if not keys.is_cpu:
            return keys.topk(count).values
        # NumPy sorts with SIMD and carries no indices, which is several times faster.
        return torch.from_numpy(super().largest(keys.numpy(), count))

    def greedy_nms(
        self,
        boxes: Tensor,
        order: Tensor,
        groups: Tensor,
        counts: Tensor,
        iou: float,
        max_keep: int,
    ) -> tuple[Tensor, Tensor]:
        if has_triton(self.device):
            from radnet_mm.ops.cuda.nms import greedy_nms_batch

            return greedy_nms_batch(boxes, order, groups, counts, iou, max_keep)
        on_host = [each.cpu().numpy() for each in (boxes, order, groups, counts)]
        arguments: list = [*on_host, iou, max_keep]
        keep, kept_counts = super().greedy_nms(*arguments)
        return self.put(keep), self.put(kept_counts)
