"""Tubelet NMS for a batch of clips, with fixed shapes so that a GPU never waits for the host."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from radnet_mm.geometry.nms import greedy_nms
from radnet_mm.ops.cuda import has_triton

_INDEX_MASK = 2**32 - 1


class Survivors(NamedTuple):
    """What NMS kept, best first. Only the first `counts[b]` entries of clip b are real."""

    rows: Tensor  # (B, max_keep) index into the tubelets
    labels: Tensor  # (B, max_keep) column of the scores
    scores: Tensor  # (B, max_keep)
    counts: Tensor  # (B,)


def batched_tubelet_nms(
    tubelets: Tensor,
    scores: Tensor,
    iou_threshold: float,
    max_keep: int,
    score_threshold: float = -1.0,
    max_per_class: int | None = None,
) -> Survivors:
    """Run greedy NMS in each class of each clip, and keep each clip's best over all classes.

    Overlap is the mean IoU over the K frames, with sides of `x2 - x1 + 1`. Tied scores go by
    class, then by row.

    Args:
        tubelets: (B, A, K, 4) float32 x1, y1, x2, y2 in pixels.
        scores: (B, A, C) float32, not negative.
        iou_threshold: Overlaps strictly above this suppress.
        max_keep: Survivors returned for each clip.
        score_threshold: Only scores strictly above this take part.
        max_per_class: Only this many of each class's best take part.
    """
    num_rows, num_classes = scores.shape[1:]
    # Such floats order as their bits do, so one integer holds a score and breaks its ties.
    index = torch.arange(num_classes * num_rows, device=scores.device).view(num_classes, -1)
    keys = scores.transpose(1, 2).contiguous().view(torch.int32).long()
    keys = keys.bitwise_left_shift_(32).bitwise_or_(_INDEX_MASK - index)
    if max_per_class is not None and max_per_class < num_rows:
        keys = _largest(keys, max_per_class)
    keys = keys.flatten(1)
    keys = _largest(keys, keys.shape[1])

    ranked_scores = (keys >> 32).int().view(torch.float32)
    ranked_index = _INDEX_MASK - (keys & _INDEX_MASK)
    labels = ranked_index // num_rows
    rows = ranked_index - labels * num_rows
    counts = (ranked_scores > score_threshold).sum(1)
    keep, counts = _greedy_nms_batch(
        tubelets.contiguous(), rows, labels, counts, iou_threshold, max_keep
    )
    return Survivors(
        rows.gather(1, keep), labels.gather(1, keep), ranked_scores.gather(1, keep), counts
    )


def _largest(keys: Tensor, count: int) -> Tensor:
    """Return the `count` largest keys along the last axis, in descending order."""
    if not keys.is_cpu:
        return keys.topk(count).values
    # NumPy sorts with SIMD and carries no indices, which is several times faster.
    return torch.from_numpy(np.sort(keys.numpy())[..., : -count - 1 : -1].copy())


def _greedy_nms_batch(
    tubelets: Tensor, order: Tensor, groups: Tensor, counts: Tensor, threshold: float, max_keep: int
) -> tuple[Tensor, Tensor]:
    """Return (B, max_keep) positions in the first `counts` of `order` (B, M), and their count."""
    if has_triton(tubelets.device):
        from radnet_mm.ops.cuda.nms import greedy_nms_batch

        return greedy_nms_batch(tubelets, order, groups, counts, threshold, max_keep)
    keep = np.zeros((len(order), max_keep), np.int64)
    kept_counts = np.zeros(len(order), np.int64)
    clips = zip(*(each.cpu().numpy() for each in (tubelets, order, groups, counts)), strict=True)
    for clip, (boxes, rows, labels, count) in enumerate(clips):
        kept = greedy_nms(boxes, rows[:count], labels[:count], threshold, max_keep)
        keep[clip, : len(kept)], kept_counts[clip] = kept, len(kept)
    return torch.from_numpy(keep).to(order.device), torch.from_numpy(kept_counts).to(order.device)
