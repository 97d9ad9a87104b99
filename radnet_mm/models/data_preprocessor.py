"""From the data loader to the network's input."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseDataPreprocessor
from torch import Tensor

from radnet_mm.errors import InputError
from radnet_mm.models.batches import TubeletBatch, collate_clips
from radnet_mm.registry import MODELS


@MODELS.register_module()
class ClipPreprocessor(BaseDataPreprocessor):
    """Move training clips to the device as bytes; the model calls `normalize` there.

    Args:
        mean, std: One value for each input channel, on a scale of 0 to 255. ImageNet's RGB
            values by default.
    """

    scale: Tensor
    shift: Tensor

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
    ) -> None:
        super().__init__(non_blocking=True)
        self.num_channels = len(mean)
        self.register_buffer('scale', 1 / torch.tensor(std), persistent=False)
        self.register_buffer('shift', -torch.tensor(mean) * self.scale, persistent=False)

    def forward(self, data: dict, training: bool = False) -> dict:
        """Test samples are lazy videos, and pass unchanged."""
        if not training:
            return data
        if not isinstance(data['data_samples'], TubeletBatch):
            pairs = zip(data['inputs'], data['data_samples'], strict=True)
            data = collate_clips([dict(inputs=clip, data_samples=truth) for clip, truth in pairs])
        return self.cast_data(data)

    def normalize(self, clips: Tensor) -> Tensor:
        """Turn (B, C, T, H, W) of 0 to 255 into float32 in channels-last memory."""
        _, channels, _, _, width = clips.shape
        if channels != self.num_channels:
            raise InputError(
                f'The pipeline gives {channels} channels a frame, but model.data_preprocessor has '
                f'a mean for {self.num_channels}. Use the pipeline made for this model.'
            )
        # Whole rows at a time: three channels are too few for vector instructions.
        rows = clips.permute(0, 2, 3, 4, 1).flatten(3)
        rows = torch.addcmul(self.shift.repeat(width), rows, self.scale.repeat(width))
        return rows.unflatten(3, (width, channels)).permute(0, 4, 1, 2, 3)
