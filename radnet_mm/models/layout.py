"""Views between clips (B, C, T, H, W) and images. They keep channels-last memory."""

from torch import Tensor

Maps = tuple[Tensor, ...]
"""One tensor for each level of a pyramid, finest first."""


def fold_time(clips: Tensor) -> Tensor:
    """(B, C, T, H, W) to (B * T, C, H, W)."""
    return clips.permute(0, 2, 3, 4, 1).flatten(0, 1).permute(0, 3, 1, 2)


def unfold_time(frames: Tensor, clip_len: int) -> Tensor:
    """(B * T, C, H, W) to (B, C, T, H, W)."""
    return frames.unflatten(0, (-1, clip_len)).transpose(1, 2)


def stack_time(clips: Tensor) -> Tensor:
    """(B, C, T, H, W) to (B, T * C, H, W), one frame's channels after another's."""
    return clips.permute(0, 3, 4, 2, 1).flatten(3).permute(0, 3, 1, 2)
