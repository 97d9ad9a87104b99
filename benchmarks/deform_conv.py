"""Deformable convolution at the paper's three large levels, forward and backward, on the CPU."""

from pathlib import Path

import torch
from torchvision.ops import deform_conv2d

from benchmarks._timing import best_seconds, row
from radnet_mm.hardware import has_fast_bfloat16
from radnet_mm.ops.deform_conv import deform_conv3x3
from radnet_mm.process import keep_freed_memory

LEVELS = ((512, 38), (1024, 19), (2048, 10))
FRAMES = 4


def measure(shared: Path) -> list[dict]:
    keep_freed_memory()
    bfloat16 = has_fast_bfloat16('cpu')
    plain = _seconds(lambda *x: deform_conv2d(*x, padding=1), torch.contiguous_format)
    rows = []
    for half in (False, True)[: 1 + bfloat16]:
        for average, form in (
            (1, 'each frame'),
            (2, 'the mean of K = 2 frames, as the paper trains'),
        ):
            layer = torch.autocast('cpu', enabled=half)(deform_conv3x3)
            ours = _seconds(lambda *x, f=layer, n=average: f(*x, average=n), torch.channels_last)
            rows.append(
                row(
                    f'Deformable convolution, {"bfloat16" if half else "float32"}, {form}',
                    sum(plain) / sum(ours),
                    'x torchvision',
                    4 if half == bfloat16 else None,
                    detail='by level: ' + ', '.join(f'{a / b:.1f} x' for a, b in zip(plain, ours)),
                )
            )
    return rows


def _seconds(layer, memory_format: torch.memory_format) -> list[float]:
    times = []
    for channels, side in LEVELS:
        shapes = (
            (FRAMES, channels, side, side),
            (FRAMES, 18, side, side),
            (channels, channels, 3, 3),
        )
        inputs = [torch.randn(s).to(memory_format=memory_format).requires_grad_() for s in shapes]

        def both_ways(inputs: list[torch.Tensor] = inputs) -> None:
            out = layer(*inputs)
            torch.autograd.grad(out, inputs, out)

        times.append(best_seconds(both_ways, 1))
    return times
