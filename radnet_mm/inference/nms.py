"""Tubelet NMS for a batch of clips, with fixed shapes so that a GPU never waits for the host."""

from typing import NamedTuple

from radnet_mm.inference.arrays import Array, Arrays

_INDEX_MASK = 2**32 - 1


class Survivors(NamedTuple):
    """What NMS kept, best first. Only the first `counts[b]` entries of clip b are real."""

    rows: Array  # (B, max_keep) index into the tubelets
    labels: Array  # (B, max_keep) column of the scores
    scores: Array  # (B, max_keep)
    counts: Array  # (B,)


def batched_tubelet_nms(
    arrays: Arrays,
    tubelets: Array,
    scores: Array,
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
    xp, clip = arrays.xp, arrays.arange(len(scores))[:, None]
    # Such floats order as their bits do, so one integer holds a score and breaks its ties.
    index = arrays.arange(num_classes * num_rows).reshape(num_classes, -1)
    keys = xp.asarray(arrays.contiguous(scores.swapaxes(1, 2)).view(xp.int32), dtype=xp.int64)
    keys <<= 32
    keys |= _INDEX_MASK - index
    if max_per_class is not None and max_per_class < num_rows:
        keys = arrays.largest(keys, max_per_class)
    keys = keys.reshape(len(keys), -1)
    keys = arrays.largest(keys, keys.shape[1])

    ranked_scores = xp.asarray(keys >> 32, dtype=xp.int32).view(xp.float32)
    ranked_index = _INDEX_MASK - (keys & _INDEX_MASK)
    labels = ranked_index // num_rows
    rows = ranked_index - labels * num_rows
    counts = (ranked_scores > score_threshold).sum(1)
    keep, counts = arrays.greedy_nms(
        arrays.contiguous(tubelets), rows, labels, counts, iou_threshold, max_keep
    )
    return Survivors(rows[clip, keep], labels[clip, keep], ranked_scores[clip, keep], counts)
