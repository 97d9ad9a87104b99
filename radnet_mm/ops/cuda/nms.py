"""Greedy tubelet NMS on the device, one program for each clip."""

import torch
import triton
import triton.language as tl
from torch import Tensor

_CANDIDATES_PER_STEP = 1024


@triton.jit
def _spare(  # type: ignore[no-untyped-def]
    tubelets, order, groups, winner, rows, row_groups, alive, threshold, K: tl.constexpr
):
    """Return which of the live candidates the one at position `winner` does not suppress."""
    rivals = alive & (row_groups == tl.load(groups + winner))
    winner_boxes = tubelets + tl.load(order + winner) * K * 4
    total = tl.zeros(rows.shape, tl.float32)
    for frame in tl.static_range(K):
        a = winner_boxes + frame * 4
        b = tubelets + (rows * K + frame) * 4
        ax1, ay1, ax2, ay2 = tl.load(a), tl.load(a + 1), tl.load(a + 2), tl.load(a + 3)
        bx1, by1 = tl.load(b, rivals, 0), tl.load(b + 1, rivals, 0)
        bx2, by2 = tl.load(b + 2, rivals, 0), tl.load(b + 3, rivals, 0)
        width = tl.maximum(tl.minimum(ax2, bx2) - tl.maximum(ax1, bx1) + 1, 0)
        height = tl.maximum(tl.minimum(ay2, by2) - tl.maximum(ay1, by1) + 1, 0)
        areas = (ax2 - ax1 + 1) * (ay2 - ay1 + 1) + (bx2 - bx1 + 1) * (by2 - by1 + 1)
        total += width * height / (areas - width * height)
    return alive & ~(rivals & (total / K > threshold))


@triton.jit
def _greedy(  # type: ignore[no-untyped-def]
    tubelets, order, groups, counts, keep, kept_counts, num_rows, num_candidates, threshold,
    max_keep, K: tl.constexpr, STEP: tl.constexpr,
):  # fmt: skip
    clip = tl.program_id(0).to(tl.int64)
    tubelets += clip * num_rows * K * 4
    order += clip * num_candidates
    groups += clip * num_candidates
    keep += clip * max_keep
    count = tl.load(counts + clip).to(tl.int32)
    kept = 0
    first = 0
    while (first < count) & (kept < max_keep):
        position = first + tl.arange(0, STEP)
        alive = position < count
        rows = tl.load(order + position, alive, 0)
        row_groups = tl.load(groups + position, alive, 0)
        for earlier in range(kept):
            past = tl.load(keep + earlier)
            alive = _spare(tubelets, order, groups, past, rows, row_groups, alive, threshold, K)
        best = tl.min(tl.where(alive, position, count), 0)
        while (best < count) & (kept < max_keep):
            tl.store(keep + kept, best)
            kept += 1
            alive = alive & (position != best)
            alive = _spare(tubelets, order, groups, best, rows, row_groups, alive, threshold, K)
            best = tl.min(tl.where(alive, position, count), 0)
        tl.debug_barrier()  # The next step reads what this one stored in `keep`.
        first += STEP
    tl.store(kept_counts + clip, kept)


def greedy_nms_batch(
    tubelets: Tensor, order: Tensor, groups: Tensor, counts: Tensor, threshold: float, max_keep: int
) -> tuple[Tensor, Tensor]:
    """The CUDA form of `radnet_mm.inference.arrays.Arrays.greedy_nms`."""
    clips, num_rows, clip_len, _ = tubelets.shape
    keep, kept_counts = order.new_zeros(clips, max_keep), torch.empty_like(counts)
    with torch.cuda.device_of(tubelets):
        _greedy[(clips,)](
            tubelets, order, groups, counts, keep, kept_counts, num_rows, order.shape[1],
            threshold, max_keep, clip_len, _CANDIDATES_PER_STEP, num_warps=16,
        )  # fmt: skip
    return keep, kept_counts
