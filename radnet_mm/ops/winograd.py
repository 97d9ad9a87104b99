"""Winograd's 3 x 3 convolution, for float32 on a CPU, where PyTorch has none.

Each m x m tile of outputs takes (m + 2)^2 multiplications a channel pair instead of 9 m^2
(Lavin and Gray, 2016). The tile transforms are sparse sums of channels-last rows, which
`embedding_bag` does at speed; between them stands one batched matrix product.
"""

import sys
from functools import cache, lru_cache
from math import ceil, isqrt
from typing import Any, Literal

import numpy as np
import scipy
import torch
from numpy.polynomial import polynomial
from torch import Tensor, nn
from torch.nn import functional as F

from radnet_mm.ops.precision import compute_dtype

# More points would allow larger tiles, but lose too many digits.
_POINTS = (0.0, 1.0, -1.0, 2.0, -2.0, 0.5)
# Below these, the transforms cost more than they save.
_MIN_CHANNELS = 64
_MIN_CELLS = 200
# By tile size: the channels whose products take as long as a point's two transforms.
_TRANSFORM_COSTS = {2: 70, 3: 90, 4: 100, 5: 150}

_Side = Literal['input', 'output']
_Bags = tuple[Tensor, Tensor, Tensor]


def is_padded_3x3(conv: nn.Conv2d) -> bool:
    """Say whether this is a dense 3 x 3 convolution with one ring of zeros, at any stride."""
    shape = conv.kernel_size, conv.padding, conv.dilation, conv.groups, conv.padding_mode
    return shape == ((3, 3), (1, 1), (1, 1), 1, 'zeros')


def suits_winograd(conv: nn.Conv2d, x: Tensor) -> bool:
    """Say whether `winograd_conv` can do this convolution of (N, C, H, W), and do it faster."""
    return (
        x.device.type == 'cpu'
        and compute_dtype(x) == torch.float32
        and is_padded_3x3(conv)
        and conv.stride == (1, 1)
        and min(conv.in_channels, conv.out_channels) >= _MIN_CHANNELS
        and min(x.shape[2:]) > 2
        and x[:, 0].numel() >= _MIN_CELLS
    )


def best_tile(channels: int, height: int, width: int) -> int:
    """Return the tile size that is quickest on a map of this shape."""

    def cost(m: int) -> int:
        return ceil(height / m) * ceil(width / m) * (m + 2) ** 2 * (channels + _TRANSFORM_COSTS[m])

    return min(_TRANSFORM_COSTS, key=cost)


def transform_kernel(weight: Tensor, tile: int) -> Tensor:
    """Turn an (O, C, 3, 3) kernel into the ((tile + 2)^2, O, C) one that `winograd_conv` takes."""
    one_axis = _matrices(tile)['kernel']
    both_axes = torch.from_numpy(np.kron(one_axis, one_axis)).to(weight.dtype)
    # One small product for each output channel reads channels-last weights where they lie.
    taps = weight.permute(0, 2, 3, 1).flatten(1, 2)
    return torch.bmm(both_axes.expand(len(taps), -1, -1), taps).transpose(0, 1)


def winograd_conv(x: Tensor, kernel: Tensor) -> Tensor:
    """Convolve (N, C, H, W), padded by 1, with a transformed kernel. Gives channels-last memory."""
    # As a decorator, this would import the compiler, which takes as long as PyTorch itself.
    may_compile = 'torch._dynamo' in sys.modules
    return (torch.compiler.disable(_convolve) if may_compile else _convolve)(x, kernel)


def _convolve(x: Tensor, kernel: Tensor) -> Tensor:
    count, _, height, width = x.shape
    shape = count, height, width, isqrt(len(kernel)) - 2
    cells = _Winograd.apply(x.permute(0, 2, 3, 1).flatten(0, 2), kernel, shape)
    return cells.view(count, height, width, -1).permute(0, 3, 1, 2)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, cells: Tensor, kernel: Tensor, shape: tuple[int, ...]) -> Tensor:
        tiles = _to_tiles(cells, 'input', shape)
        ctx.shape = shape
        ctx.save_for_backward(tiles, kernel)
        return _to_cells(torch.bmm(tiles, kernel.transpose(1, 2)), 'output', shape)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        tiles, kernel = ctx.saved_tensors
        grad_tiles = _to_tiles(grad, 'output', ctx.shape)
        grad_cells = grad_kernel = None
        if ctx.needs_input_grad[0]:
            grad_cells = _to_cells(torch.bmm(grad_tiles, kernel), 'input', ctx.shape)
        if ctx.needs_input_grad[1]:
            grad_kernel = torch.bmm(grad_tiles.transpose(1, 2), tiles)
        return grad_cells, grad_kernel, None


def _to_tiles(cells: Tensor, side: _Side, shape: tuple[int, ...]) -> Tensor:
    """(N H W, C) to (points, tiles, C)."""
    sums = _sum_bags(cells, _bags(side, *shape, to_tiles=True))
    return sums.view(-1, (shape[-1] + 2) ** 2, cells.shape[1]).transpose(0, 1)


def _to_cells(tiles: Tensor, side: _Side, shape: tuple[int, ...]) -> Tensor:
    """(points, tiles, C) to (N H W, C)."""
    return _sum_bags(tiles.flatten(0, 1), _bags(side, *shape, to_tiles=False))


def _sum_bags(table: Tensor, bags: _Bags) -> Tensor:
    rows, starts, shares = bags
    table = table.detach().contiguous()
    return F.embedding_bag(
        rows, table, starts, mode='sum', per_sample_weights=shares, include_last_offset=True
    )


@lru_cache(maxsize=256)
def _bags(side: _Side, count: int, height: int, width: int, tile: int, to_tiles: bool) -> _Bags:
    """Return one side's transform of a whole batch, as the rows of a sparse matrix."""
    down, across = _along_axis(side, height, tile), _along_axis(side, width, tile)
    size = tile + 2
    tiles_across = across.shape[0] // size
    num_tiles = down.shape[0] // size * tiles_across
    frame = scipy.sparse.kron(down, across, format='coo')
    tile_y, point_y, tile_x, point_x = np.unravel_index(
        frame.row, (down.shape[0] // size, size, tiles_across, size)
    )
    tiles, points = tile_y * tiles_across + tile_x, point_y * size + point_x
    if to_tiles:  # A tile's points stay together, as they read the same cells.
        where, step = (tiles * size**2 + points, frame.col), height * width
    else:
        where, step = (frame.col, points * count * num_tiles + tiles), num_tiles
    rows = frame.shape[0] if to_tiles else height * width
    matrix = scipy.sparse.csr_array((frame.data, where), shape=(rows, where[1].max() + 1))
    frames = np.arange(count)[:, None]
    starts = np.append(matrix.indptr[:-1] + frames * matrix.nnz, count * matrix.nnz)
    return (
        torch.from_numpy((matrix.indices + frames * step).ravel().astype(np.int32)),
        torch.from_numpy(starts.astype(np.int32)),
        torch.from_numpy(np.tile(matrix.data.astype(np.float32), count)),
    )


def _along_axis(side: _Side, length: int, tile: int) -> 'scipy.sparse.coo_array':
    """Return the (tiles * points, length) transform of one axis; padding has no columns."""
    block = _matrices(tile)[side]
    tiles, size = ceil(length / tile), tile + 2
    dense = np.zeros((tiles, size, tiles * tile + 2))
    for index in range(tiles):
        dense[index, :, index * tile : index * tile + block.shape[1]] = block
    padding = 1 if side == 'input' else 0
    return scipy.sparse.coo_array(dense.reshape(tiles * size, -1)[:, padding : padding + length])


@cache
def _matrices(tile: int) -> dict[str, np.ndarray]:
    """Return the Toom-Cook matrices, with a row for each point and a last one for infinity."""
    points = np.array(_POINTS[: tile + 1])
    others = [np.delete(points, index) for index in range(len(points))]
    scale = np.array([np.prod(point - rest) for point, rest in zip(points, others, strict=True)])
    input_rows = [np.append(polynomial.polyfromroots(rest), 0) for rest in others]
    return {
        'input': np.vstack([*input_rows, polynomial.polyfromroots(points)]),
        'kernel': np.vstack([polynomial.polyvander(points, 2) / scale[:, None], np.eye(3)[-1]]),
        'output': np.vstack([polynomial.polyvander(points, tile - 1), np.eye(tile)[-1]]),
    }
