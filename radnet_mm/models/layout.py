"""Views between clips (B, C, T, H, W) and images. They keep channels-last memory.

Sizes are read as plain numbers, so that an exported graph has them as constants.
"""

from torch import Tensor

Maps = tuple[Tensor, ...]
"""One tensor for each level of a pyramid, finest first."""


def fold_time(clips: Tensor) -> Tensor:
    """(B, C, T, H, W) to (B * T, C, H, W)."""
    channels, _, height, width = map(int, clips.shape[1:])
    return clips.permute(0, 2, 3, 4, 1).reshape(-1, height, width, channels).permute(0, 3, 1, 2)


def unfold_time(frames: Tensor, clip_len: int) -> Tensor:
    """(B * T, C, H, W) to (B, C, T, H, W)."""
    return frames.reshape(-1, int(clip_len), *map(int, frames.shape[1:])).transpose(1, 2)


def stack_time(clips: Tensor) -> Tensor:
    """(B, C, T, H, W) to (B, T * C, H, W), one frame's channels after another's."""
    channels, clip_len, height, width = map(int, clips.shape[1:])
    cells = clips.permute(0, 3, 4, 2, 1).reshape(-1, height, width, clip_len * channels)
    return cells.permute(0, 3, 1, 2)
