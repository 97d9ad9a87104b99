"""MMDetection's anchors, laid out for any input size, and fitted to a data set's boxes."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from radnet_mm.errors import InputError
from radnet_mm.registry import TASK_UTILS

_BOXES_AT_ONCE = 50
_ENOUGH_REACH = 0.7
_SIDE_MULTIPLE = 32
# Longer sides of the input that fitting tries, as multiples of the present one.
_ZOOMS = (1, 1.4, 2, 2.8, 4, 5.6, 8)


def build_anchors(
    generator: dict,
    input_size: Sequence[int],
    map_sizes: Sequence[Sequence[int]],
    relative_sizes: Sequence[float] | None = None,
) -> tuple[Tensor, list[int]]:
    """Return (A, 4) anchors in input pixels, finest level first, and each level's count a cell.

    Args:
        generator: Config of an MMDetection anchor generator. Its `strides` default to the maps'.
        input_size: Width and height in pixels.
        map_sizes: Height and width in cells of each level.
        relative_sizes: For `SSDAnchorGenerator`: each level's smallest side and then the last
            level's largest, as shares of the input's side.
    """
    width, height = input_size
    strides = [(_stride(width, cols), _stride(height, rows)) for rows, cols in map_sizes]
    defaults: dict[str, list] = dict(strides=strides)
    if relative_sizes is not None:
        levels = len(map_sizes)
        if (len(relative_sizes), len(generator['ratios'])) != (levels + 1, levels):
            raise InputError(
                f'The necks give {levels} levels, so the head needs {levels + 1} anchor_sizes and '
                f'{levels} lists of ratios; it has {len(relative_sizes)} and '
                f'{len(generator["ratios"])}.'
            )
        sides = [share * math.sqrt(width * height) for share in relative_sizes]
        defaults.update(min_sizes=sides[:-1], max_sizes=sides[1:])
    built = TASK_UTILS.build({**defaults, **generator})
    return torch.cat(built.grid_priors(map_sizes, device='cpu')), list(built.num_base_priors)


def anchors_of_crop(
    anchors: Tensor,
    input_size: Sequence[int],
    map_sizes: Sequence[Sequence[int]],
    per_cell: Sequence[int],
    crop_size: Sequence[int],
) -> Tensor:
    """Of `build_anchors`' (A, 4), those of the top left cells, which a smaller input has."""
    counts = [rows * columns * count for (rows, columns), count in zip(map_sizes, per_cell)]
    parts = []
    for level, (rows, columns) in zip(anchors.split(counts), map_sizes, strict=True):
        across, down = (
            math.ceil(crop / _halving(whole, cells))
            for crop, whole, cells in zip(crop_size, input_size, (columns, rows))
        )
        parts.append(level.view(rows, columns, -1)[:down, :across].reshape(-1, 4))
    return torch.cat(parts)


def best_overlaps(anchors: Tensor, input_size: Sequence[int], boxes: Tensor) -> Tensor:
    """Return the (N,) best IoU of (A, 4) anchors with (N, 4) boxes in fractions of the frame."""
    from torchvision.ops import box_iou  # Detecting does without it.

    parts = (boxes * torch.tensor([*input_size] * 2)).split(_BOXES_AT_ONCE)
    return torch.cat([box_iou(part, anchors.cpu().float()).amax(1) for part in parts])


def fit_anchors(
    head: Any, out_indices: Sequence[int], classes: list[Tensor], frame_size: Sequence[float]
) -> tuple[tuple[int, ...], dict[str, Any]]:
    """Find the smallest input, and the dotted settings, whose anchors reach most of every class.

    Args:
        head: The `TubeletSSDHead` as it is.
        out_indices: The backbone's stages in use. The one before them may be added.
        classes: Each class's (N, 4) boxes, in fractions of the frame.
        frame_size: The videos' width and height. The input gets their shape.
    """
    changes: dict[str, Any] = {}
    scales = [_halving(head.input_size[0], cols) for _, cols in head.map_sizes]
    if head.anchor_sizes and min(out_indices, default=0) > 1:
        changes['backbone.out_indices'] = (min(out_indices) - 1, *out_indices)
        scales.insert(0, scales[0] // 2)
    tried = []
    for zoom in _ZOOMS:
        scale = zoom * max(head.input_size) / max(frame_size)
        size = tuple(max(round(scale * s / _SIDE_MULTIPLE), 1) * _SIDE_MULTIPLE for s in frame_size)
        generator, sizes = head.anchor_generator, None
        if head.anchor_sizes:
            sizes, ratios = _sizes_and_ratios(classes, size, len(scales))
            generator = {**generator, 'ratios': ratios}
            changes |= {'head.anchor_sizes': sizes, 'head.anchor_generator.ratios': ratios}
        maps = [(math.ceil(size[1] / each), math.ceil(size[0] / each)) for each in scales]
        if tuple(head.map_sizes[-1]) == (1, 1):  # A global average.
            maps[-1] = (1, 1)
        anchors, _ = build_anchors(generator, size, maps, sizes)
        overlaps = [best_overlaps(anchors, size, boxes) for boxes in classes]
        reach = min(float((each >= head.assigner.positive_iou).float().mean()) for each in overlaps)
        tried.append((min(float(each.median()) for each in overlaps), size, dict(changes)))
        if reach >= _ENOUGH_REACH:
            return size, changes
        if scale >= 1 and tried[-1][0] >= head.assigner.positive_iou:
            break
    return max(tried, key=lambda each: each[0])[1:]


def _sizes_and_ratios(
    classes: list[Tensor], input_size: Sequence[int], levels: int
) -> tuple[tuple[float, ...], list[list[float]]]:
    """Sizes in even steps from the small boxes to the large, and the shapes of most boxes."""
    sides = [(boxes[:, 2:] - boxes[:, :2]).clamp(min=1e-3) for boxes in classes]
    small = min(float(each.prod(1).sqrt().quantile(0.25)) for each in sides)
    # Each level's cells are twice as wide, so its anchors must grow too.
    large = max(float(torch.cat(sides).prod(1).sqrt().max()), min(small * 1.6**levels, 1.05))
    sizes = tuple(round(small * (large / small) ** (n / levels), 3) for n in range(levels + 1))
    width, height = (torch.cat(sides) * torch.tensor(input_size)).T
    shapes = (height / width).log().abs().exp().quantile(torch.tensor([0.25, 0.75]))
    ratios = sorted({round(shape, 1) for shape in shapes.tolist()} - {1})
    return sizes, [list(ratios) for _ in range(levels)]


def _halving(pixels: int, cells: int) -> int:
    """How many times smaller than the input a map is, if halving made it."""
    return 2 ** math.ceil(math.log2(pixels / cells))


def _stride(pixels: int, cells: int) -> float:
    """A power of two where halving gave the map; as in SSD, the smallest maps span the input."""
    halved = _halving(pixels, cells)
    return halved if cells > 3 and math.ceil(pixels / halved) == cells else pixels / cells
