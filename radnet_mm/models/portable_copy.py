"""A copy of a model that uses only operators which every ONNX runtime has."""

import copy
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from radnet_mm.models.backbones.frozen_network import FrozenNetwork
from radnet_mm.models.layers import FastConv2d
from radnet_mm.models.necks.offset_pyramid import DeformConv3x3
from radnet_mm.ops.deform_conv import TAPS

Model = TypeVar('Model', bound=nn.Module)

_GATHERED_VALUES = 1 << 22


def portable_copy(model: Model) -> Model:
    """Return a copy in evaluation mode, in float32 and with plain layers."""
    plain = copy.deepcopy(model)
    plain.eval()
    plain.requires_grad_(False)
    for part in plain.modules():
        # Both replacements have the same parameters, so the class is all that changes.
        if isinstance(part, FastConv2d):
            part.__class__ = nn.Conv2d  # type: ignore[assignment]
        elif isinstance(part, DeformConv3x3):
            part.__class__ = _GatheringConv3x3
            _GatheringConv3x3.split_kernel(part)
        elif isinstance(part, FrozenNetwork):  # A copy reads its files anew.
            part.precision, part.is_portable = 'float32', True
    return plain


class _GatheringConv3x3(DeformConv3x3):
    """Gathers rows and multiplies matrices, both of which ONNX Runtime does in int8 too."""

    own: Tensor
    others: Tensor

    def split_kernel(self: DeformConv3x3) -> None:
        """The kernel began as the identity. Beside that, int8 would round all it learnt to 0."""
        others = self.weight.detach().permute(0, 2, 3, 1).clone()
        diagonal = others[:, 1, 1].diagonal()
        self.register_buffer('own', diagonal.clone()[:, None, None, None])
        diagonal.zero_()
        self.register_buffer('others', others.flatten(1)[:, :, None, None].contiguous())

    def forward(self, frames: Tensor, offsets: Tensor, average: int = 1) -> Tensor:
        channels, height, width = map(int, frames.shape[1:])
        cells = frames.permute(0, 2, 3, 1).reshape(-1, channels)
        rows, shares = _corners(offsets, height, width, average)

        def sampled(pieces: list[slice], taps: int) -> Tensor:
            sums = [shares[:, s].unsqueeze(2) @ F.embedding(rows[:, s], cells) for s in pieces]
            return (
                torch.cat(sums, 1).reshape(-1, height, width, taps * channels).permute(0, 3, 1, 2)
            )

        # A few cells at a time, so that what is gathered stays in the cache.
        step = max(_GATHERED_VALUES // (4 * average * channels), 1)
        pieces = [slice(first, first + step) for first in range(0, height * width * TAPS, step)]
        middles = sampled([slice(TAPS // 2, None, TAPS)], 1)
        own = F.conv2d(middles, self.own, groups=channels)
        return own + F.conv2d(sampled(pieces, TAPS), self.others)


def _corners(offsets: Tensor, height: int, width: int, average: int) -> tuple[Tensor, Tensor]:
    """The cells that each tap reads and their shares, both (runs, H * W * 9, 4 * average)."""
    tap_y, tap_x, y, x = torch.meshgrid(*map(torch.arange, (3, 3, height, width)), indexing='ij')
    neighbours = []
    for axis, (places, size) in enumerate([(y + tap_y - 1, height), (x + tap_x - 1, width)]):
        position = (offsets[:, axis::2] + places.flatten(0, 1).float()).flatten(1)
        low = position.floor()
        inside = [cell.clamp(0, size - 1) for cell in (low, low + 1)]
        fraction = position - low
        sides = (1 - fraction) * (inside[0] == low), fraction * (inside[1] == low + 1)
        neighbours.append(list(zip(inside, sides)))
    first = (torch.arange(offsets.shape[0]) * (height * width)).float()[:, None]
    corners = [
        (first + row * width + column, down * across / average)
        for row, down in neighbours[0]
        for column, across in neighbours[1]
    ]
    rows, shares = (
        torch.stack(each, 1)
        .reshape(-1, 4 * average * TAPS, height * width)
        .transpose(1, 2)
        .reshape(-1, 4 * average, TAPS)
        .transpose(1, 2)
        .reshape(-1, height * width * TAPS, 4 * average)
        for each in zip(*corners)
    )
    return rows.long(), shares
