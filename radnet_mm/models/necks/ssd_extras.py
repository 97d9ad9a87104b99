"""The coarse levels that SSD adds below a backbone's."""

from collections.abc import Sequence

from mmcv.cnn import ConvModule
from mmdet.models.backbones.resnet import Bottleneck
from mmdet.models.layers import ResLayer
from mmengine.model import BaseModule
from torch import nn

from radnet_mm.models.layers import FAST_CONV
from radnet_mm.models.layout import Maps, fold_time, unfold_time
from radnet_mm.registry import MODELS


@MODELS.register_module()
class SSDExtrasNeck(BaseModule):
    """Append stages of bottlenecks, each at half the size, and then a global average.

    Args:
        in_channels: Channels of each incoming level.
        num_stages: Stages to append.
        num_blocks: Bottlenecks in each stage.
        inner_channels: Their inner width; a stage gives four times as many channels.
        pool: Whether to append the last level's average as a 1 x 1 level.
        out_channels: Project every level to this width; None keeps the widths.
        norm_cfg: The norm layer; batch norm by default.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        num_stages: int = 2,
        num_blocks: int = 3,
        inner_channels: int = 128,
        pool: bool = True,
        out_channels: int | None = None,
        norm_cfg: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        layers = dict(conv_cfg=FAST_CONV, norm_cfg=norm_cfg or dict(type='BN'))
        widths = list(in_channels)
        self.stages = nn.ModuleList()
        for _ in range(num_stages):
            stage = ResLayer(Bottleneck, widths[-1], inner_channels, num_blocks, stride=2, **layers)
            self.stages.append(stage)
            widths.append(inner_channels * Bottleneck.expansion)
        self.pool = pool
        self.projections = nn.ModuleList(
            ConvModule(width, out_channels, 1, **layers) if out_channels else nn.Identity()
            for width in widths
        )
        if pool:
            # No norm here: one value a channel is too few for batch statistics.
            self.projections.append(
                ConvModule(widths[-1], out_channels, 1) if out_channels else nn.Identity()
            )

    def forward(self, maps: Maps) -> Maps:
        levels = [fold_time(level) for level in maps]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        if self.pool:
            levels.append(levels[-1].mean((2, 3), keepdim=True))
        return tuple(
            unfold_time(project(level), maps[-1].shape[2])
            for project, level in zip(self.projections, levels, strict=True)
        )
