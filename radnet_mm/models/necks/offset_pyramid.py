"""RADNet's alignment of a clip's frames."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F

from radnet_mm.errors import one_of
from radnet_mm.models.layers import FastConv2d
from radnet_mm.models.layout import Maps, fold_time, stack_time, unfold_time
from radnet_mm.ops.deform_conv import TAPS, deform_conv3x3
from radnet_mm.registry import MODELS


class DeformConv3x3(nn.Module):
    """A deformable convolution from C to C channels that starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        weight = torch.zeros(channels, 3, 3, channels).permute(0, 3, 1, 2)
        weight[:, :, 1, 1].fill_diagonal_(1)
        self.weight = nn.Parameter(weight)

    def forward(self, frames: Tensor, offsets: Tensor, average: int = 1) -> Tensor:
        """See `radnet_mm.ops.deform_conv.deform_conv3x3`."""
        return deform_conv3x3(frames, offsets, self.weight, average=average)


@MODELS.register_module()
class OffsetPyramidNeck(BaseModule):
    """Resample each frame at offsets predicted from the whole clip. A new neck changes nothing.

    Args:
        in_channels: Channels of each level.
        clip_len: T of the incoming maps.
        refine: Whether each level adds the offsets of the coarser one, from the coarsest down.
        offset_unit: 'cell' adds offsets as they are, each level reading them in its own cells.
            With 'image' an offset is the same distance on every level: the finest one's cells.
        next_merge: The mode of a `TemporalMergeNeck` that comes next. For 'mean' this neck
            returns the mean itself (T = 1), at a T-th of the arithmetic.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        clip_len: int,
        refine: bool = True,
        offset_unit: str = 'cell',
        next_merge: str | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.refine = refine
        self.offset_unit = one_of(('cell', 'image'), offset_unit, 'OffsetPyramidNeck.offset_unit')
        self.next_merge = next_merge
        self.offset_convs = nn.ModuleList(
            FastConv2d(clip_len * channels, clip_len * 2 * TAPS, 3, padding=1)
            for channels in in_channels
        )
        for parameter in self.offset_convs.parameters():
            nn.init.zeros_(parameter)
        self.deform_convs = nn.ModuleList(DeformConv3x3(channels) for channels in in_channels)

    def forward(self, maps: Maps) -> Maps:
        return self.resample(maps, self.offsets(maps, self.refine))

    def resample(self, maps: Maps, offsets: Sequence[Tensor]) -> Maps:
        """Align the maps by offsets as `offsets` gives them."""
        clip_len = maps[0].shape[2]
        average = clip_len if self.next_merge == 'mean' else 1
        levels = zip(self.deform_convs, maps, offsets, strict=True)
        return tuple(
            unfold_time(conv(fold_time(level), steps.flatten(0, 1), average), clip_len // average)
            for conv, level, steps in levels
        )

    def offsets(self, maps: Maps, refine: bool) -> list[Tensor]:
        """Return each level's (B, T, 18, H, W) offsets: dy, dx for each tap, in its own cells."""
        levels = [
            conv(stack_time(level)).float()
            for conv, level in zip(self.offset_convs, maps, strict=True)
        ]
        if refine:
            for index in reversed(range(len(levels) - 1)):
                size = levels[index].shape[2:]
                coarse = F.interpolate(levels[index + 1], size, mode='bilinear')
                levels[index] = levels[index] + coarse
        if self.offset_unit == 'image':
            levels = [_to_own_cells(level, levels[0].shape[2:]) for level in levels]
        return [level.unflatten(1, (-1, 2 * TAPS)) for level in levels]


def _to_own_cells(offsets: Tensor, finest: Sequence[int]) -> Tensor:
    height, width = offsets.shape[2:]
    dy, dx = offsets[:, 0::2] * (height / finest[0]), offsets[:, 1::2] * (width / finest[1])
    return torch.stack([dy, dx], 2).flatten(1, 2)
