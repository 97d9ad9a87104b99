"""The alignment's offsets, read as the motion of the picture."""

from collections.abc import Sequence

import torch
from torch import Tensor

from radnet_mm.models.layout import Maps


def offsets_as_motion(offsets: Sequence[Tensor], input_size: Sequence[int]) -> Maps:
    """Turn each level's (B, K, 18, H, W) offsets into (B, K, H, W, 2): mean x and y in pixels."""
    width, height = input_size
    motion = []
    for level in offsets:
        dy, dx = level.unflatten(2, (-1, 2)).mean(2).unbind(2)
        motion.append(torch.stack([dx * (width / dx.shape[3]), dy * (height / dy.shape[2])], 4))
    return tuple(motion)
