"""Two pretrained vision transformers, as backbones.

The `transformers` package renames its parameters between releases, which would make our
checkpoints unreadable. These keep their names, and read the published files through `renames`.
"""

from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from radnet_mm.errors import InputError
from radnet_mm.models.layout import fold_time, unfold_time
from radnet_mm.registry import MODELS

_HEAD_CHANNELS = 64


class _Attention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (
            nn.Linear(channels, channels) for _ in range(4)
        )

    def forward(self, tokens: Tensor, count: int) -> Tensor:
        """What the first `count` of (B, N, C) tokens read from all of them."""
        parts = self.query(tokens[:, :count]), self.key(tokens), self.value(tokens)
        heads = (part.unflatten(2, (-1, _HEAD_CHANNELS)).transpose(1, 2) for part in parts)
        return self.out(F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2))


class _Block(nn.Module):
    def __init__(self, channels: int, activation: Callable, eps: float, scaled: bool) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(channels, eps), nn.LayerNorm(channels, eps)
        self.attention, self.activation = _Attention(channels), activation
        self.fc1, self.fc2 = nn.Linear(channels, 4 * channels), nn.Linear(4 * channels, channels)
        self.scale1, self.scale2 = (
            nn.Parameter(torch.ones(channels)) if scaled else 1 for _ in range(2)
        )

    def forward(self, tokens: Tensor, count: int) -> Tensor:
        """Update the first `count` of (B, N, C) tokens, and drop the others."""
        tokens = tokens[:, :count] + self.scale1 * self.attention(self.norm1(tokens), count)
        return tokens + self.scale2 * self.fc2(self.activation(self.fc1(self.norm2(tokens))))


class _CrossFrameBlock(_Block):
    """Each frame also reads a message, which the clip's frames make together."""

    def __init__(self, channels: int, num_frames: int) -> None:
        super().__init__(channels, _quick_gelu, 1e-5, scaled=False)
        self.num_frames = num_frames
        self.message_fc, self.message_ln = nn.Linear(channels, channels), nn.LayerNorm(channels)
        self.message_attn = _Attention(channels)

    def forward(self, tokens: Tensor, count: int) -> Tensor:
        messages = self.message_fc(tokens[:, 0]).unflatten(0, (-1, self.num_frames))
        messages = messages + self.message_attn(self.message_ln(messages), self.num_frames)
        return super().forward(torch.cat([tokens, messages.flatten(0, 1)[:, None]], 1), count)


def _quick_gelu(x: Tensor) -> Tensor:
    return x * torch.sigmoid(1.702 * x)


def _with_class_token(patches: Tensor, token: Tensor) -> Tensor:
    """(B, C, H, W) patches to (B, 1 + H W, C) tokens."""
    return torch.cat([token.expand(len(patches), 1, -1), patches.flatten(2).transpose(1, 2)], 1)


@MODELS.register_module()
class XCLIPBackbone(nn.Module):
    """X-CLIP (Ni et al., 2022) for a `Recognizer3D`. By default `microsoft/xclip-base-patch32`."""

    renames: ClassVar = {
        'vision_model.embeddings.class_embedding': 'token',
        'vision_model.embeddings.position_embedding.weight': 'positions',
        'vision_model.embeddings.patch_embedding': 'patches',
        'vision_model.pre_layernorm': 'first_norm',
        'vision_model.post_layernorm': 'last_norm',
        'vision_model.encoder.layers': 'blocks',
        'self_attn': 'attention',
        'q_proj': 'query',
        'k_proj': 'key',
        'v_proj': 'value',
        'out_proj': 'out',
        'layer_norm': 'norm',
        'mlp.': '',
    }

    def __init__(
        self,
        num_frames: int = 8,
        image_size: int = 224,
        patch_size: int = 32,
        channels: int = 768,
        depth: int = 12,
    ) -> None:
        super().__init__()
        self._clip_shape = (num_frames, image_size, image_size)
        self.patches = nn.Conv2d(3, channels, patch_size, patch_size, bias=False)
        self.token = nn.Parameter(torch.zeros(channels))
        self.positions = nn.Parameter(torch.zeros(1 + (image_size // patch_size) ** 2, channels))
        self.first_norm, self.last_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)
        self.blocks = nn.ModuleList(_CrossFrameBlock(channels, num_frames) for _ in range(depth))

    def forward(self, clips: Tensor) -> Tensor:
        """Turn normalised (B, 3, T, H, W) clips into each frame's token, as (B, C, T, 1, 1)."""
        if clips.shape[2:] != self._clip_shape:
            raise InputError(
                f'XCLIPBackbone takes frames, height and width of {self._clip_shape}, but its '
                f'pipeline gives {tuple(clips.shape[2:])}'
            )
        tokens = _with_class_token(self.patches(fold_time(clips)), self.token)
        tokens = self.first_norm(tokens + self.positions)
        for block in self.blocks:
            tokens = block(tokens, 1 if block is self.blocks[-1] else len(self.positions))
        return unfold_time(self.last_norm(tokens[:, 0])[:, :, None, None], clips.shape[2])


@MODELS.register_module()
class DINOv2Backbone(nn.Module):
    """DINOv2 (Oquab et al., 2023). By default `facebook/dinov2-small`; `depth` may stop earlier."""

    renames: ClassVar = {
        'embeddings.cls_token': 'token',
        'embeddings.position_embeddings': 'positions',
        'embeddings.patch_embeddings.projection': 'patches',
        'layernorm': 'last_norm',
        'encoder.layer': 'blocks',
        'attention.attention': 'attention',
        'output.dense': 'out',
        'layer_scale': 'scale',
        '.lambda1': '',
        'mlp.': '',
    }

    def __init__(
        self, image_size: int = 518, patch_size: int = 14, channels: int = 384, depth: int = 12
    ) -> None:
        super().__init__()
        self._side = image_size // patch_size
        self.patches = nn.Conv2d(3, channels, patch_size, patch_size)
        self.token = nn.Parameter(torch.zeros(1, 1, channels))
        self.positions = nn.Parameter(torch.zeros(1, 1 + self._side**2, channels))
        self.blocks = nn.ModuleList(
            _Block(channels, F.gelu, 1e-6, scaled=True) for _ in range(depth)
        )
        self.last_norm = nn.LayerNorm(channels, 1e-6)

    def forward(self, images: Tensor) -> Tensor:
        """Turn normalised (B, 3, H, W) images of any size into a (B, C, h, w) map of patches."""
        patches = self.patches(images)
        grid = self.positions[:, 1:].unflatten(1, (self._side, -1)).permute(0, 3, 1, 2)
        patches = patches + F.interpolate(grid, patches.shape[2:], mode='bicubic')
        tokens = _with_class_token(patches, self.token + self.positions[:, :1])
        for block in self.blocks:
            tokens = block(tokens, tokens.shape[1])
        return self.last_norm(tokens[:, 1:]).transpose(1, 2).unflatten(2, patches.shape[2:])
