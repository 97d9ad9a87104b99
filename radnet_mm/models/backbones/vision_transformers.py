"""X-CLIP and DINOv2 from `transformers`, as backbones."""

from functools import reduce
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.models.layout import fold_time, unfold_time
from radnet_mm.registry import MODELS

_HEAD_CHANNELS = 64
_ORDER_IN_A_BLOCK = (
    *('scale1', 'scale2', 'norm1', 'norm2', 'attention', 'fc1', 'fc2'),
    *('message_fc', 'message_ln', 'message_attn', 'query', 'key', 'value', 'out', 'weight', 'bias'),
)


class TransformersBackbone(nn.Module):
    """A network whose state dict has the names of its published file, in a fixed order.

    Its names and their order in memory change between releases of `transformers`.

    Attributes:
        file_prefix: What every published name starts with.
        old_names: Turns a published name into that of our first checkpoints, which load too.
        leaves_out: Matches the weights of a published file that it may do without.
    """

    file_prefix: ClassVar = ''
    old_names: ClassVar[dict[str, str]]
    leaves_out: ClassVar[str]

    def __init__(self, network_type: Any, channels: int, depth: int, **settings: Any) -> None:
        from transformers import modeling_utils

        super().__init__()
        self.feature_width = channels
        config = network_type.config_class(
            hidden_size=channels,
            num_hidden_layers=depth,
            num_attention_heads=channels // _HEAD_CHANNELS,
            **settings,
        )
        with torch.device('meta'):
            self.network = network_type._from_config(config)
        _fill_cheaply(self.network.to_empty(device='cpu'))

        # Names in memory were those of the files until version 5, which has this to save them.
        as_saved = getattr(modeling_utils, 'revert_weight_conversion', lambda _, weights: weights)
        weights = dict(self.network.named_parameters())
        in_memory = {weight: f'network.{name}' for name, weight in weights.items()}
        self._names = {
            self.file_prefix + name.removeprefix(self.file_prefix): in_memory[weight]
            for name, weight in as_saved(self.network, weights).items()
        }
        self._register_state_dict_hook(TransformersBackbone._store_published_names)

    def _old_name(self, published: str) -> str:
        return reduce(lambda name, pair: name.replace(*pair), self.old_names.items(), published)

    def _store_published_names(self, state: dict[str, Tensor], prefix: str, _: Any) -> None:
        """The order is that of our first checkpoints, since stored features record a hash of it."""
        order = [*_ORDER_IN_A_BLOCK, *self.old_names.values()]

        def rank(published: str) -> list[int]:
            parts = self._old_name(published).split('.')
            return [int(part) if part.isdigit() else order.index(part) for part in parts]

        for name in sorted(self._names, key=rank):
            state[prefix + name] = state.pop(prefix + self._names[name])

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        for published, in_memory in self._names.items():
            for name in (published, self._old_name(published)):
                if prefix + name in state:
                    state[prefix + in_memory] = state.pop(prefix + name)
        super()._load_from_state_dict(state, prefix, *rest)


@torch.no_grad()
def _fill_cheaply(network: nn.Module) -> None:
    """Usable weights at the price of a copy: a matrix's rows are shifts of one random row."""
    for name, weight in network.named_parameters():
        if weight.ndim == 1:
            weight.fill_(not name.endswith('bias'))
        else:
            rows = weight.flatten(1)
            rows.copy_((0.02 * torch.randn(sum(rows.shape) - 1)).unfold(0, rows.shape[1], 1))
    for position_ids in network.buffers():
        position_ids.copy_(torch.arange(position_ids.numel()))


@MODELS.register_module()
class XCLIPBackbone(TransformersBackbone):
    """X-CLIP (Ni et al., 2022) for a `Recognizer3D`. By default `microsoft/xclip-base-patch32`."""

    file_prefix = 'vision_model.'
    leaves_out = r'vision_model\.(embeddings\.position_ids|encoder\.layers\.)'
    old_names: ClassVar = {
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
        from transformers import XCLIPVisionModel

        sizes = dict(num_frames=num_frames, image_size=image_size, patch_size=patch_size)
        super().__init__(XCLIPVisionModel, channels, depth, intermediate_size=4 * channels, **sizes)
        self._clip_shape = (num_frames, image_size, image_size)
        # Only the class token is read, so the last block need not update the others.
        for layer in ('self_attn.out_proj', 'layer_norm2'):
            weight = self._names[f'vision_model.encoder.layers.{depth - 1}.{layer}.weight']
            self.get_submodule(weight.removesuffix('.weight')).register_forward_pre_hook(
                _class_token
            )

    def forward(self, clips: Tensor) -> Tensor:
        """Turn normalised (B, 3, T, H, W) clips into each frame's token, as (B, C, T, 1, 1)."""
        if clips.shape[2] > self._clip_shape[0] or clips.shape[3:] != self._clip_shape[1:]:
            raise InputError(
                f'XCLIPBackbone takes frames, height and width of {self._clip_shape}, but its '
                f'pipeline gives {tuple(clips.shape[2:])}'
            )
        for layer in self.network.modules():
            if hasattr(layer, 'message_attn'):  # Its weights suit fewer frames too.
                layer.num_frames = int(clips.shape[2])
        tokens = self.network(fold_time(clips)).pooler_output
        return unfold_time(tokens[:, :, None, None], clips.shape[2])


def _class_token(_: nn.Module, tokens: tuple[Tensor]) -> Tensor:
    return tokens[0][:, :1]


@MODELS.register_module()
class DINOv2Backbone(TransformersBackbone):
    """DINOv2 (Oquab et al., 2023). By default `facebook/dinov2-small`; `depth` may stop earlier."""

    leaves_out = r'embeddings\.mask_token|encoder\.layer\.'
    old_names: ClassVar = {
        'embeddings.cls_token': 'token',
        'embeddings.position_embeddings': 'positions',
        'embeddings.patch_embeddings.projection': 'patches',
        'encoder.layer': 'blocks',
        'layernorm': 'last_norm',
        'attention.attention': 'attention',
        'output.dense': 'out',
        'layer_scale': 'scale',
        '.lambda1': '',
        'mlp.': '',
    }

    def __init__(
        self, image_size: int = 518, patch_size: int = 14, channels: int = 384, depth: int = 12
    ) -> None:
        from transformers import Dinov2Model

        sizes = dict(image_size=image_size, patch_size=patch_size)
        super().__init__(Dinov2Model, channels, depth, use_mask_token=False, **sizes)

    def forward(self, images: Tensor) -> Tensor:
        """Turn normalised (B, 3, H, W) images of any size into a (B, C, h, w) map of patches."""
        patches = self.network(images).last_hidden_state[:, 1:]
        rows = images.shape[2] // self.network.config.patch_size
        return patches.transpose(1, 2).unflatten(2, (rows, -1))
