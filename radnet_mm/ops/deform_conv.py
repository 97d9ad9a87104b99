"""3 x 3 deformable convolution as one weighted gather of rows and one matrix product."""

import torch
from torch import Tensor
from torch.nn import functional as F

from radnet_mm.ops.cuda import has_triton
from radnet_mm.ops.precision import compute_dtype

TAPS = 9


def deform_conv3x3(
    frames: Tensor, offsets: Tensor, weight: Tensor, bias: Tensor | None = None, average: int = 1
) -> Tensor:
    """Compute `torchvision.ops.deform_conv2d(frames, offsets, weight, bias, padding=1)`.

    Args:
        frames: (N, C, H, W), fastest in channels-last memory.
        offsets: (N, 18, H, W) dy, dx in cells for each of the 9 taps.
        weight: (O, C, 3, 3).
        bias: (O,).
        average: Return the mean over each run of this many frames. Sampling is linear, so the
            samples are averaged and the kernel runs once for the run.

    Returns:
        (N / average, O, H, W) in channels-last memory.
    """
    _, channels, height, width = frames.shape
    cells = frames.permute(0, 2, 3, 1).reshape(-1, channels).to(compute_dtype(frames))
    rows, shares = _bilinear_corners(offsets, average)
    samples = _weighted_row_sums(cells, rows, shares).view(-1, TAPS * channels)
    out = F.linear(samples, weight.permute(0, 2, 3, 1).flatten(1), bias)
    return out.view(-1, height, width, len(weight)).permute(0, 3, 1, 2)


def _bilinear_corners(offsets: Tensor, average: int) -> tuple[Tensor, Tensor]:
    """Return the cells that each tap reads and their shares, both (samples, 4 * average)."""
    count, _, height, width = offsets.shape
    device = offsets.device
    # Half precision cannot hold a position to a fraction of a cell.
    offsets = offsets.to(torch.promote_types(offsets.dtype, torch.float32))
    dy, dx = offsets.reshape(-1, average, 3, 3, 2, height, width).permute(4, 0, 5, 6, 2, 3, 1)
    tap = torch.arange(-1, 2, device=device)
    y = torch.arange(height, device=device).view(-1, 1, 1, 1, 1) + tap.view(3, 1, 1)
    x = torch.arange(width, device=device).view(-1, 1, 1, 1) + tap.view(3, 1)
    ys, y_shares = _two_neighbours(dy.contiguous() + y, height)
    xs, x_shares = _two_neighbours(dx.contiguous() + x, width)
    frame = torch.arange(count, device=device, dtype=torch.int32).view(-1, 1, 1, 1, 1, average)
    # The corners are the outer axes here, so that the arithmetic runs over long rows.
    rows = ((ys + frame * height) * width)[:, None] + xs
    shares = (y_shares / average)[:, None] * x_shares
    return (
        rows.view(4, -1).t().reshape(-1, 4 * average),
        shares.view(4, -1).t().reshape(-1, 4 * average),
    )


def _two_neighbours(position: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Return the (2, ...) cells around each position and their shares, zero outside the map."""
    low = position.detach().floor()
    fraction = position - low
    cells = torch.stack([low, low + 1]).int()
    inside = cells.clamp(0, size - 1)
    return inside, torch.stack([1 - fraction, fraction]) * (inside == cells)


def _weighted_row_sums(table: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
    # The kernel's backward pass sums with atomics, in no fixed order.
    must_repeat = table.requires_grad and torch.are_deterministic_algorithms_enabled()
    if has_triton(table.device) and not must_repeat:
        # CUDA's embedding_bag sorts and waits for the host in its backward pass.
        from radnet_mm.ops.cuda.row_sums import WeightedRowSums

        return WeightedRowSums.apply(table, rows, shares)
    if shares.requires_grad and not table.requires_grad and torch.__version__ < '2.7':
        table = table.detach().requires_grad_()  # It fails if only the shares need a gradient.
    wide = table if table.is_cpu else table.float()  # CUDA has no bfloat16 gradient for shares.
    sums = F.embedding_bag(rows, wide, per_sample_weights=shares.to(wide.dtype), mode='sum')
    return sums.to(table.dtype)
