"""A convolution for inference, with its norm folded in and its shortcut and ReLU attached."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from radnet_mm.hardware import has_fast_bfloat16
from radnet_mm.ops.winograd import best_tile, suits_winograd, transform_kernel, winograd_conv


class FusedConv(nn.Module):
    """`relu(norm(conv(x)) + shortcut)` on the fastest kernel that the device has.

    It prepares its weights for that kernel on first use, so they must not change afterwards.
    """

    def __init__(
        self, conv: nn.Conv2d, norm: nn.BatchNorm2d | None, relu: bool, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.conv = conv if norm is None else fuse_conv_bn_eval(conv, norm)
        self.conv.to(dtype).to(memory_format=torch.channels_last)
        self.relu = relu
        self._winograd_kernel: Tensor | None = None
        self._packed_weights: dict[torch.Size, Tensor] = {}

    def forward(self, x: Tensor, shortcut: Tensor | None = None) -> Tensor:
        """Convolve (N, C, H, W); `shortcut` has the output's shape, and may be overwritten."""
        conv = self.conv
        x = x.to(conv.weight.dtype).contiguous(memory_format=torch.channels_last)
        if suits_winograd(conv, x):
            out = self._winograd(x)
        elif _suits_onednn(x):
            return self._onednn(x, shortcut)
        elif x.is_cuda and self.relu and torch.backends.cudnn.enabled and x.shape[1] % 8 == 0:
            return self._cudnn(x, shortcut)
        else:
            out = conv(x)
        if shortcut is not None:
            out += shortcut
        return out.relu_() if self.relu else out

    def _winograd(self, x: Tensor) -> Tensor:
        if self._winograd_kernel is None:
            kernel = transform_kernel(self.conv.weight, best_tile(*x.shape[1:]))
            self._winograd_kernel = kernel.contiguous()
        out = winograd_conv(x, self._winograd_kernel)
        return out if self.conv.bias is None else out.add_(self.conv.bias[:, None, None])

    def _onednn(self, x: Tensor, shortcut: Tensor | None) -> Tensor:
        conv, ops = self.conv, torch.ops.mkldnn
        layout = conv.padding, conv.stride, conv.dilation, conv.groups
        size = x.shape[2:]
        if size not in self._packed_weights:
            self._packed_weights[size] = ops._reorder_convolution_weight(
                conv.weight, *layout, x.shape
            )
        operands = self._packed_weights[size], conv.bias, *layout
        activation = 'relu' if self.relu else None
        if shortcut is None:
            return ops._convolution_pointwise(x, *operands, activation or 'none', [], '')
        return ops._convolution_pointwise_.binary(
            shortcut, x, *operands, 'add', None, activation, [], None
        )

    def _cudnn(self, x: Tensor, shortcut: Tensor | None) -> Tensor:
        conv = self.conv
        operands = conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups
        if shortcut is None:
            return torch.cudnn_convolution_relu(x, conv.weight, *operands)  # type: ignore[arg-type]
        return torch.cudnn_convolution_add_relu(x, conv.weight, shortcut, 1, *operands)  # type: ignore[arg-type]


def _suits_onednn(x: Tensor) -> bool:
    return (
        x.device.type == 'cpu'
        and torch.backends.mkldnn.is_available()
        and (x.dtype == torch.float32 or has_fast_bfloat16(x.device))
    )
