"""X-CLIP's video encoder (Ni et al., 2022) as an MMAction2 backbone."""

from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.models.layout import fold_time, unfold_time
from radnet_mm.registry import MODELS

_HEAD_CHANNELS = 64


@MODELS.register_module()
class XCLIPBackbone(nn.Module):
    """For a `Recognizer3D`. The defaults and weight names are `microsoft/xclip-base-patch32`'s.

    It takes sizes only: a free-form config would let a checkpoint name code to download.
    """

    def __init__(
        self,
        num_frames: int = 8,
        image_size: int = 224,
        patch_size: int = 32,
        channels: int = 768,
        depth: int = 12,
    ) -> None:
        super().__init__()
        try:
            from transformers import XCLIPVisionConfig, XCLIPVisionModel
        except ImportError as error:
            raise InputError("X-CLIP needs transformers: pip install 'radnet_mm[xclip]'") from error
        self._clip_shape = (num_frames, image_size, image_size)
        self.vision_model = XCLIPVisionModel(
            XCLIPVisionConfig(
                num_frames=num_frames,
                image_size=image_size,
                patch_size=patch_size,
                hidden_size=channels,
                intermediate_size=4 * channels,
                num_attention_heads=channels // _HEAD_CHANNELS,
                num_hidden_layers=depth,
            )
        )

    def forward(self, clips: Tensor) -> Tensor:
        """Turn normalised (B, 3, T, H, W) clips into each frame's token, as (B, C, T, 1, 1)."""
        if clips.shape[2:] != self._clip_shape:
            raise InputError(
                f'XCLIPBackbone takes frames, height and width of {self._clip_shape}, but its '
                f'pipeline gives {tuple(clips.shape[2:])}'
            )
        tokens = self.vision_model(pixel_values=fold_time(clips)).pooler_output
        return unfold_time(tokens[:, :, None, None], clips.shape[2])
