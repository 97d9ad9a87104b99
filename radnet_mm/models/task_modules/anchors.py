"""MMDetection's anchors, laid out for any input size."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from radnet_mm.errors import InputError
from radnet_mm.registry import TASK_UTILS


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


def _stride(pixels: int, cells: int) -> float:
    """A power of two where halving gave the map; as in SSD, the smallest maps span the input."""
    halved = 2 ** math.ceil(math.log2(pixels / cells))
    return halved if cells > 3 and math.ceil(pixels / halved) == cells else pixels / cells
