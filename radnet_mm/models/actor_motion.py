"""What still moves in a clip once the camera's motion is out: the actors.

A linear layer on stacked frames cannot measure a shift, so cells are matched between the frames.
The result says nothing of appearance, and few labels suffice to learn from it.
"""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn import functional as F

from radnet_mm.errors import InputError
from radnet_mm.geometry.clip_cameras import reference_frame
from radnet_mm.models.layers import FAST_CONV
from radnet_mm.models.layout import Maps
from radnet_mm.registry import MODELS

# Cosines are multiplied by this before the softmax over a cell's candidates.
_SHARPNESS = 20.0
_CUES = 4


def match_cells(first: Tensor, second: Tensor, reach: int) -> Tensor:
    """Find each cell of `first` in `second`, up to `reach` cells away. Both are (N, H, W, C).

    Returns (N, H, W, 4): the expected shift in x and y, in cells; and one less the cosine with
    the best candidate, and with the cell in the same place.
    """
    rows, columns = map(int, first.shape[1:3])
    side = 2 * reach + 1
    first, second = (F.normalize(each, dim=3) for each in (first, second))
    around = F.pad(second.permute(0, 3, 1, 2), [reach] * 4, mode='replicate').permute(0, 2, 1, 3)
    bands = []
    for down in range(side):
        # Whole rows against whole rows, which is faster than their band alone. Read with one
        # more column, each row of the product starts one cell later.
        products = F.pad((first @ around[:, down : down + rows]).flatten(2), [0, columns])
        bands.append(products.reshape(-1, rows, columns, columns + side)[..., :side])
    cosines = torch.cat(bands, 3)
    steps = torch.arange(-reach, reach + 1, dtype=cosines.dtype, device=cosines.device)
    shifts = torch.stack([steps.repeat(side), steps.repeat_interleave(side)], 1)
    likeness = torch.stack([cosines.amax(3), cosines[..., side * side // 2]], 3)
    return torch.cat([(cosines * _SHARPNESS).softmax(3) @ shifts, 1 - likeness], 3)


@MODELS.register_module()
class ActorMotion(BaseModule):
    """Matches a clip's frames with its reference frame, and adds what it finds to every level.

    `RADNet` supplies the first two arguments.

    Args:
        matched_shape: C, T, H and W of the backbone's level on which cells are matched.
        level_shapes: The same of each level that the motion is added to.
        reach: The longest shift, in cells.
        match_channels: Cells are compared by the first so many channels.
        width: Channels of the layers that read the shifts.
    """

    def __init__(
        self,
        matched_shape: Sequence[int],
        level_shapes: Sequence[Sequence[int]],
        reach: int = 3,
        match_channels: int = 32,
        width: int = 64,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if min(reach, match_channels, width // 2) < 1:
            raise InputError('model.motion needs a reach, match_channels and width above 0.')
        self.reach, self.match_channels = reach, match_channels
        _, clip_len, *size = matched_shape
        cues, have = _CUES * (clip_len - 1), width // 2
        self.stem = nn.Sequential(nn.BatchNorm2d(cues), _layer(cues, have))
        self.stages = nn.ModuleList()
        for _, _, *wanted in level_shapes:
            stage = nn.Sequential()
            while wanted != [1, 1] and wanted[1] < size[1]:
                stage.append(_layer(have, width, stride=2))
                have, size = width, [(side + 1) // 2 for side in size]
            if not self.stages:
                stage.append(_layer(have, width))
                have = width
            self.stages.append(stage)
        self.outputs = nn.ModuleList(
            nn.Conv2d(width, channels * frames, 1) for channels, frames, *_ in level_shapes
        )

    def descriptors(self, level: Tensor) -> Tensor:
        """What is matched of a (B, C, T, H, W) level. It is computed once for each frame."""
        cells = level.detach()[:, : self.match_channels].permute(0, 2, 3, 4, 1)
        return (cells - cells.mean((2, 3), keepdim=True)).permute(0, 4, 1, 2, 3)

    def cues(self, descriptors: Tensor) -> Tensor:
        """Return (B, H, W, T - 1, 4): `match_cells` from the reference frame to each other one."""
        with torch.autocast(descriptors.device.type, enabled=False):
            frames = list(descriptors.float().permute(0, 2, 3, 4, 1).unbind(1))
            reference = frames.pop(reference_frame(len(frames)))
            return torch.stack([match_cells(reference, each, self.reach) for each in frames], 3)

    def forward(self, descriptors: Tensor, maps: Maps) -> Maps:
        return self.add_cues(self.cues(descriptors).flatten(3).permute(0, 3, 1, 2), maps)

    def add_cues(self, cues: Tensor, maps: Maps) -> Maps:
        """Read (B, 4 (T - 1), H, W) cues at the size of each level, and add the result to it."""
        motion, found = self.stem(cues), []
        for stage, level in zip(self.stages, maps, strict=True):
            motion = stage(motion)
            is_pooled = level.shape[3:] == (1, 1)
            found.append(motion.mean((2, 3), keepdim=True) if is_pooled else motion)
        # An actor is larger than a cell's view, so each level also gets the coarser ones' motion.
        for index in reversed(range(len(found) - 1)):
            if maps[index + 1].shape[3:] != (1, 1):
                found[index] = found[index] + _resized(found[index + 1], found[index].shape[2:])
        added = []
        for output, motion, level in zip(self.outputs, found, maps, strict=True):
            stacked = _resized(output(motion), level.shape[3:])
            added.append(level + stacked.unflatten(1, (-1, level.shape[1])).transpose(1, 2))
        return tuple(added)

    def _load_from_state_dict(self, weights: dict, prefix: str, *rest: Any) -> None:
        # Fine-tuning from a model without this part starts from that model's own results.
        if not any(key.startswith(prefix) for key in weights):
            for parameter in self.outputs.parameters():
                nn.init.zeros_(parameter)
        super()._load_from_state_dict(weights, prefix, *rest)


def _layer(in_channels: int, out_channels: int, stride: int = 1) -> ConvModule:
    layers = dict(conv_cfg=FAST_CONV, norm_cfg=dict(type='BN'))
    return ConvModule(in_channels, out_channels, 3, stride, padding=1, **layers)


def _resized(maps: Tensor, size: Sequence[int]) -> Tensor:
    return maps if maps.shape[2:] == size else F.interpolate(maps, tuple(map(int, size)))
