"""Areas under precision-recall curves. Each takes flags for detections ranked best first."""

import numpy as np


def share_over_recall(flags: np.ndarray, hits: np.ndarray, num_truths: int, start: float) -> float:
    """Integrate the running share of flagged detections over recall, by trapezoids.

    Args:
        flags, hits: (N,) bool.
        start: The share before the first detection.
    """
    # Recall moves only at a hit, so only the shares just before and at each hit count.
    ranks = np.flatnonzero(hits)
    flagged_before = np.searchsorted(np.flatnonzero(flags), ranks)
    before = np.where(ranks > 0, flagged_before / np.maximum(ranks, 1), start)
    after = (flagged_before + flags[ranks]) / (ranks + 1)
    return float((before + after).sum() / 2 / num_truths)


def trapezoid_ap(hits: np.ndarray, num_truths: int) -> float:
    """ACT's AP: the area under the raw curve, from recall 0 and precision 1."""
    return share_over_recall(hits, hits, num_truths, start=1.0)


def precision_at_hits(hits: np.ndarray) -> np.ndarray:
    ranks = np.flatnonzero(hits) + 1
    return np.arange(1, len(ranks) + 1) / ranks


def envelope_ap(hits: np.ndarray, num_truths: int) -> float:
    """Pascal VOC's AP: the area under the curve's upper envelope."""
    return float(np.maximum.accumulate(precision_at_hits(hits)[::-1]).sum() / num_truths)
