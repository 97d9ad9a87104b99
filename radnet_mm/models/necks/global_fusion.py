"""RADNet's mix of each cell with the whole scene."""

from collections.abc import Sequence

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from torch import Tensor, nn

from radnet_mm.errors import one_of
from radnet_mm.models.layers import FAST_CONV, FastConv2d
from radnet_mm.models.layout import Maps, fold_time, unfold_time
from radnet_mm.registry import MODELS


@MODELS.register_module()
class GlobalFusionNeck(BaseModule):
    """Fuse each map with its spatial mean, for each time step.

    Args:
        in_channels: Channels of each level.
        mode: 'concat' doubles the channels; 'avg' and 'sum' keep them. 'weighted' scores the
            local and the global feature with one EmbedNet and mixes them by the scores' softmax.
        reduction: EmbedNet's first layer has this many times fewer channels than its input.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        mode: str = 'weighted',
        reduction: int = 4,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.mode = one_of(('concat', 'avg', 'sum', 'weighted'), mode, 'GlobalFusionNeck.mode')
        self.embed_nets = nn.ModuleList(
            _embed_net(channels, reduction) for channels in in_channels if mode == 'weighted'
        )

    def forward(self, maps: Maps) -> Maps:
        return tuple(
            unfold_time(self._fuse(index, fold_time(level)), level.shape[2])
            for index, level in enumerate(maps)
        )

    def _fuse(self, level: int, local: Tensor) -> Tensor:
        scene = local.mean((2, 3), keepdim=True)
        if self.mode == 'concat':
            parts = local.permute(0, 2, 3, 1), scene.expand_as(local).permute(0, 2, 3, 1)
            return torch.cat(parts, 3).permute(0, 3, 1, 2)
        if self.mode == 'sum':
            return local + scene
        if self.mode == 'avg':
            return torch.lerp(local, scene, 0.5)
        embed_net = self.embed_nets[level]
        # A softmax over two scores is the sigmoid of their difference.
        lead = _embed_constant(embed_net, scene, local.shape[2:]) - embed_net(local)
        return torch.lerp(local, scene, lead.sigmoid().to(local.dtype))


def _embed_net(channels: int, reduction: int) -> nn.Sequential:
    inner = max(channels // reduction, 1)
    # The softmax would cancel a bias. Small weights start the mix even.
    score = FastConv2d(channels, 1, 3, padding=1, bias=False)
    nn.init.normal_(score.weight, std=1e-3)
    return nn.Sequential(
        ConvModule(channels, inner, 3, padding=1, conv_cfg=FAST_CONV),
        ConvModule(inner, channels, 3, padding=1, conv_cfg=FAST_CONV),
        score,
    )


def _embed_constant(layers: nn.Module, value: Tensor, size: Sequence[int]) -> Tensor:
    """Run 3 x 3 layers on the map of `size` that holds `value` (N, C, 1, 1) in every cell.

    Only the padding makes cells differ, one more ring with each layer, so one cell stands for
    the whole interior.
    """
    for layer in layers.children():
        grown = [min(have + 2, full) for have, full in zip(value.shape[2:], size, strict=True)]
        value = layer(_stretch_middle(value, grown))
    return _stretch_middle(value, size)


def _stretch_middle(x: Tensor, size: Sequence[int]) -> Tensor:
    """Grow (N, C, h, w) to `size` by repeating its middle row and column."""
    x = x.permute(0, 2, 3, 1)
    for axis, length in enumerate(size, start=1):
        have = x.shape[axis]
        if have < length:
            before, middle, after = x.split([have // 2, 1, have // 2], axis)
            shape = [length - have + 1 if index == axis else -1 for index in range(4)]
            x = torch.cat([before, middle.expand(shape), after], axis)
    return x.permute(0, 3, 1, 2)
