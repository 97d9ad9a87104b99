"""A copy of a model that uses only operators which every ONNX runtime has."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from radnet_mm.models.layers import FastConv2d
from radnet_mm.models.necks.offset_pyramid import DeformConv3x3
from radnet_mm.ops.deform_conv import TAPS

Model = TypeVar('Model', bound=nn.Module)


def portable_copy(model: Model) -> Model:
    """Return a copy in evaluation mode, with plain convolutions and `grid_sample`."""
    plain = copy.deepcopy(model)
    plain.eval()
    plain.requires_grad_(False)
    for part in plain.modules():
        # Both replacements have the same parameters, so the class is all that changes.
        if isinstance(part, FastConv2d):
            part.__class__ = nn.Conv2d  # type: ignore[assignment]
        elif isinstance(part, DeformConv3x3):
            part.__class__ = _GridSampleConv3x3
    return plain


class _GridSampleConv3x3(DeformConv3x3):
    def forward(self, frames: Tensor, offsets: Tensor, average: int = 1) -> Tensor:
        channels, height, width = map(int, frames.shape[1:])
        size = torch.tensor([width, height])
        tap_y, tap_x, y, x = torch.meshgrid(
            *(torch.arange(count) for count in (3, 3, height, width)), indexing='ij'
        )
        taps = torch.stack([x + tap_x - 1, y + tap_y - 1], -1).reshape(TAPS * height, width, 2)
        dy, dx = offsets[:, 0::2], offsets[:, 1::2]
        places = taps + torch.stack([dx, dy], -1).reshape(-1, TAPS * height, width, 2)
        samples = F.grid_sample(frames, (2 * places + 1) / size - 1, align_corners=False)
        if average > 1:
            samples = samples.reshape(-1, average, channels, TAPS * height, width).mean(1)
        kernel = self.weight.reshape(-1, channels * TAPS, 1, 1)
        return F.conv2d(samples.reshape(-1, channels * TAPS, height, width), kernel)
