"""Layers that MMCV's `conv_cfg` can name."""

from torch import Tensor, nn
from torch.nn import functional as F

from radnet_mm.ops.winograd import (
    best_tile,
    is_padded_3x3,
    suits_winograd,
    transform_kernel,
    winograd_conv,
)
from radnet_mm.registry import MODELS

FAST_CONV = dict(type='radnet_mm.FastConv2d')


@MODELS.register_module()
class FastConv2d(nn.Conv2d):
    """`nn.Conv2d` that takes Winograd's method where that is faster: float32 on a CPU.

    It has the same parameters, so any backbone takes it by `conv_cfg` and loads the same weights.
    """

    def forward(self, input: Tensor) -> Tensor:
        if input.shape[2:] == (1, 1) and is_padded_3x3(self):
            # Only the middle tap meets the map. Such a map's memory layout is also ambiguous, and
            # torch.compile and cuDNN can disagree on it.
            return F.linear(input.flatten(1), self.weight[:, :, 1, 1], self.bias)[:, :, None, None]
        if self._is_strided_projection and input.is_cpu:
            # oneDNN's strided backward pass takes three times as long.
            down, across = self.stride
            return F.conv2d(input[:, :, ::down, ::across], self.weight, self.bias)
        if not suits_winograd(self, input):
            return super().forward(input)
        out = winograd_conv(input, transform_kernel(self.weight, best_tile(*input.shape[1:])))
        return out if self.bias is None else out + self.bias[:, None, None]

    @property
    def _is_strided_projection(self) -> bool:
        shape = self.kernel_size, self.padding, self.groups
        return shape == ((1, 1), (0, 0), 1) and self.stride != (1, 1)
