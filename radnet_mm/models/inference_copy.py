"""A faster copy of a model, for inference only."""

import copy
from itertools import pairwise
from typing import Any, TypeGuard, TypeVar

import torch
from mmcv.cnn import ConvModule
from mmdet.models.backbones.resnet import BasicBlock, Bottleneck, ResNet
from torch import Tensor, nn

from radnet_mm.models.backbones.vision_transformers import TransformersBackbone
from radnet_mm.models.layers import FastConv2d
from radnet_mm.models.necks import OffsetPyramidNeck, TemporalMergeNeck
from radnet_mm.ops.fused_conv import FusedConv

Model = TypeVar('Model', bound=nn.Module)


@torch.no_grad()
def inference_copy(model: Model, dtype: torch.dtype = torch.float32) -> Model:
    """Return a copy with norms folded, layers fused and their weights in `dtype`.

    Parts that this function does not know stay as they are, so run a bfloat16 copy under autocast.
    Frozen linear layers share the original's weights where the type stays, which spares memory.
    """
    weights = [part.weight for part in model.modules() if type(part) is nn.Linear]
    fast = copy.deepcopy(model, {id(each): each for each in weights if not each.requires_grad})
    fast.eval()
    fast.requires_grad_(False)
    for part in fast.modules():
        if getattr(part, '_compiled_call_impl', None):
            part._compiled_call_impl = None  # It would call the original.
    return _fuse(fast, dtype)  # type: ignore[return-value]


def _fuse(part: Any, dtype: torch.dtype) -> nn.Module:
    """Return what replaces `part`, which this may change."""
    if type(part) in (BasicBlock, Bottleneck) and (block := _fuse_block(part, dtype)):
        return block
    if type(part) is ConvModule and (conv := _fuse_conv_module(part, dtype)):
        return conv
    if type(part) is ResNet and not part.deep_stem and _foldable(part.conv1, part.norm1):
        part.conv1 = FusedConv(part.conv1, part.norm1, True, dtype)
        setattr(part, part.norm1_name, nn.Identity())
        part.relu = nn.Identity()
    if isinstance(part, TransformersBackbone):
        for layer in part.modules():
            if type(layer) is nn.Linear:  # Autocast would convert it on every call.
                layer.weight = nn.Parameter(layer.weight.to(dtype), requires_grad=False)
        return part
    if isinstance(part, OffsetPyramidNeck):
        part.deform_convs.to(dtype)
    # Elsewhere a parent may read its convolution's attributes, so it must stay a convolution.
    if isinstance(part, nn.ModuleList | nn.Sequential):
        for index, child in enumerate(part):
            if _foldable(child, None):
                part[index] = FusedConv(child, None, False, dtype)
    for name, child in part.named_children():
        setattr(part, name, _fuse(child, dtype))
    if isinstance(part, nn.Sequential):
        for first, second in pairwise(part):
            if isinstance(first, OffsetPyramidNeck) and isinstance(second, TemporalMergeNeck):
                first.next_merge = second.mode
            if isinstance(first, _FusedResidual) and isinstance(second, _FusedResidual):
                second.may_overwrite_input = True
    return part


def _foldable(conv: nn.Module, norm: nn.Module | None) -> TypeGuard[nn.Conv2d]:
    return (
        type(conv) in (nn.Conv2d, FastConv2d)
        and conv.padding_mode == 'zeros'
        and not isinstance(conv.padding, str)
        and (
            norm is None
            or (isinstance(norm, nn.BatchNorm2d | nn.SyncBatchNorm) and norm.track_running_stats)
        )
    )


def _fuse_conv_module(module: ConvModule, dtype: torch.dtype) -> FusedConv | None:
    relu = module.with_activation
    if (
        module.order != ('conv', 'norm', 'act')
        or module.with_explicit_padding
        or module.with_spectral_norm
        or (relu and type(module.activate) is not nn.ReLU)
        or not _foldable(module.conv, module.norm)
    ):
        return None
    return FusedConv(module.conv, module.norm, relu, dtype)


def _fuse_block(block: BasicBlock | Bottleneck, dtype: torch.dtype) -> nn.Module | None:
    depth = 3 if isinstance(block, Bottleneck) else 2
    pairs = [(getattr(block, f'conv{n}'), getattr(block, f'norm{n}')) for n in range(1, depth + 1)]
    projections = [tuple(block.downsample)] if block.downsample else []
    if getattr(block, 'with_plugins', False) or not all(
        len(pair) == 2 and _foldable(*pair) for pair in pairs + projections
    ):
        return None
    shortcuts = [FusedConv(conv, norm, False, dtype) for conv, norm in projections]
    convs = [FusedConv(conv, norm, True, dtype) for conv, norm in pairs]
    return _FusedResidual(convs, nn.Sequential(*shortcuts))


def fuse_timm_resnet(network: Any, dtype: torch.dtype) -> list[nn.Module]:
    """Fuse DETR's backbone in place, and return its layers; or nothing, if this is no such."""
    if (
        type(network).__name__ != 'FeatureListNet'
        or type(getattr(network, 'conv1', 0)) is not nn.Conv2d
    ):
        return []
    stages = [stage for name, stage in network.items() if name.startswith('layer')]
    plain = {'Sequential', 'Bottleneck', 'Conv2d', 'DetrFrozenBatchNorm2d', 'ReLU', 'Identity'}
    if not stages or {type(part).__name__ for each in stages for part in each.modules()} - plain:
        return []

    def fused(conv: nn.Conv2d, frozen: Any, relu: bool = True) -> FusedConv:
        norm = nn.BatchNorm2d(conv.out_channels, device=conv.weight.device).eval()
        norm.load_state_dict(frozen.state_dict(), strict=False)
        return FusedConv(conv, norm, relu, dtype)

    network.conv1, network.bn1 = fused(network.conv1, network.bn1), nn.Identity()
    network.act1 = nn.Identity()
    for stage in stages:
        for index, block in enumerate(stage):
            convs = [fused(getattr(block, f'conv{n}'), getattr(block, f'bn{n}')) for n in (1, 2, 3)]
            shortcuts = (
                [fused(block.downsample[0], block.downsample[1], False)] if block.downsample else []
            )
            stage[index] = _FusedResidual(convs, nn.Sequential(*shortcuts))
            stage[index].may_overwrite_input = index > 0
    stages[-1].register_forward_hook(lambda _, inputs, output: output.float())
    return list(network.modules())


class _FusedResidual(nn.Module):
    def __init__(self, convs: list[FusedConv], shortcut: nn.Module) -> None:
        super().__init__()
        self.body, self.last, self.shortcut = nn.Sequential(*convs[:-1]), convs[-1], shortcut
        self.may_overwrite_input = False

    def forward(self, x: Tensor) -> Tensor:
        shortcut = self.shortcut(x)
        if shortcut is x and not self.may_overwrite_input:
            shortcut = x.clone()
        return self.last(self.body(x), shortcut)
