"""Weighted sums of a table's rows, with gradients."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_BAGS_PER_PROGRAM = 8
_CHANNELS_PER_STEP = 128


@triton.jit
def _forward(  # type: ignore[no-untyped-def]
    table, rows, shares, out, num_bags, channels,
    BAG_SIZE: tl.constexpr, BAGS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    bag = tl.program_id(0).to(tl.int64) * BAGS + tl.arange(0, BAGS)
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)[None, :]
    real = bag < num_bags
    mask = real[:, None] & (channel < channels)
    total = tl.zeros((BAGS, CHANNELS), tl.float32)
    for entry in tl.static_range(BAG_SIZE):
        row = tl.load(rows + bag * BAG_SIZE + entry, real, 0).to(tl.int64)
        share = tl.load(shares + bag * BAG_SIZE + entry, real, 0)
        total += share[:, None] * tl.load(table + row[:, None] * channels + channel, mask, 0)
    tl.store(out + bag[:, None] * channels + channel, total, mask)


@triton.jit
def _backward(  # type: ignore[no-untyped-def]
    table, rows, shares, grad_out, grad_table, grad_shares, num_bags, channels,
    BAG_SIZE: tl.constexpr, BAGS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    bag = tl.program_id(0).to(tl.int64) * BAGS + tl.arange(0, BAGS)
    real = bag < num_bags
    for entry in range(BAG_SIZE):
        row = tl.load(rows + bag * BAG_SIZE + entry, real, 0).to(tl.int64)
        share = tl.load(shares + bag * BAG_SIZE + entry, real, 0)[:, None]
        products = tl.zeros((BAGS, CHANNELS), tl.float32)
        for first in range(0, channels, CHANNELS):
            channel = first + tl.arange(0, CHANNELS)[None, :]
            mask = real[:, None] & (channel < channels)
            cell = row[:, None] * channels + channel
            grad = tl.load(grad_out + bag[:, None] * channels + channel, mask, 0).to(tl.float32)
            products += grad * tl.load(table + cell, mask, 0)
            tl.atomic_add(grad_table + cell, share * grad, mask & (share != 0), sem='relaxed')
        tl.store(grad_shares + bag * BAG_SIZE + entry, tl.sum(products, 1), real)


class WeightedRowSums(torch.autograd.Function):
    """`out[p] = sum(shares[p, j] * table[rows[p, j]])` for a (R, C) table and (P, J) bags."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
        inputs = table.contiguous(), rows.contiguous(), shares.contiguous()
        ctx.save_for_backward(*inputs)
        (num_bags, bag_size), channels = rows.shape, table.shape[1]
        out = table.new_empty(num_bags, channels)
        grid = triton.cdiv(num_bags, _BAGS_PER_PROGRAM), triton.cdiv(channels, _CHANNELS_PER_STEP)
        with torch.cuda.device_of(table):
            _forward[grid](
                *inputs, out, num_bags, channels, bag_size, _BAGS_PER_PROGRAM, _CHANNELS_PER_STEP
            )
        return out

    @staticmethod
    def backward(ctx: Any, grad_out: Tensor) -> tuple[Tensor, None, Tensor]:
        table, rows, shares = ctx.saved_tensors
        grad_table = torch.zeros_like(table, dtype=torch.float32)
        grad_shares = torch.empty_like(shares)
        _backward[(triton.cdiv(len(rows), _BAGS_PER_PROGRAM),)](
            table, rows, shares, grad_out.contiguous(), grad_table, grad_shares,
            len(rows), table.shape[1], rows.shape[1], _BAGS_PER_PROGRAM, _CHANNELS_PER_STEP,
        )  # fmt: skip
        return grad_table.to(table.dtype), None, grad_shares
