"""Shows a network each clip as a still camera would have seen it.

`camera` is (B, K, 2, 3): the map from a clip's reference frame to each of its frames, in fractions
of the frame. An anchor then stands still in the world, and learned offsets only add to that.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from radnet_mm.geometry.clip_cameras import reference_frame
from radnet_mm.models.layout import Maps


def cell_positions(camera: Tensor, rows: int, columns: int) -> Tensor:
    """Return (B, K, H, W, 2): x and y in fractions, of the reference cells on each frame."""
    x = (torch.arange(columns, device=camera.device) + 0.5) / columns
    y = (torch.arange(rows, device=camera.device) + 0.5) / rows
    by_x, by_y, shift = camera[:, :, None, None].unbind(5)
    return by_x * x[:, None] + by_y * y[:, None, None] + shift


def align_maps(maps: Maps, camera: Tensor) -> Maps:
    """Resample each (B, C, K, H, W) level so that a cell is the same place on all its frames."""
    return tuple(_aligned(level, camera) for level in maps)


def _aligned(level: Tensor, camera: Tensor) -> Tensor:
    clip_len, rows, columns = map(int, level.shape[2:])
    if rows * columns == 1:
        return level
    grids = 2 * cell_positions(camera, rows, columns) - 1
    frames = list(level.unbind(2))
    for k in set(range(clip_len)) - {reference_frame(clip_len)}:
        moved = F.grid_sample(frames[k].float(), grids[:, k], 'bilinear', 'border', False)
        frames[k] = moved.to(level.dtype)
    return torch.stack([frame.permute(0, 2, 3, 1) for frame in frames], 1).permute(0, 4, 1, 2, 3)


def on_own_frames(tubelets: Tensor, camera: Tensor, input_size: Sequence[int]) -> Tensor:
    """Move (B, N, K, 4) corners in input pixels from the reference frame to their own frames."""
    return _carried(tubelets, camera.flatten(2).unbind(2), input_size)


def on_reference_frame(tubelets: Tensor, camera: Tensor, input_size: Sequence[int]) -> Tensor:
    """Undo `on_own_frames`."""
    a, b, x, c, d, y = camera.flatten(2).unbind(2)
    adjugate = d, -b, b * y - d * x, -c, a, c * x - a * y
    return _carried(tubelets, [value / (a * d - b * c) for value in adjugate], input_size)


def _carried(tubelets: Tensor, matrix: Sequence[Tensor], input_size: Sequence[int]) -> Tensor:
    """A box's sides follow the zoom. Following its corners would inflate it under roll."""
    width, height = input_size
    a, b, x, c, d, y = (value[..., None] for value in matrix)
    # Boxes last, so that the arithmetic runs over long rows.
    x1, y1, x2, y2 = tubelets.permute(3, 0, 2, 1).contiguous().unbind(0)
    across, down = (x1 + x2) / 2, (y1 + y2) / 2
    across, down = (
        a * across + b * (width / height) * down + x * width,
        c * (height / width) * across + d * down + y * height,
    )
    half_zoom = (a * d - b * c).abs().sqrt() / 2
    wide, high = (x2 - x1) * half_zoom, (y2 - y1) * half_zoom
    corners = across - wide, down - high, across + wide, down + high
    return torch.stack(corners, 1).transpose(1, 3)
