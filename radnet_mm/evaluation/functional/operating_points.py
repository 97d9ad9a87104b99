"""Precision, recall and F1 of the tubes that reach a score threshold, with all classes pooled."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from radnet_mm.evaluation.functional.protocols import VIDEO_THRESHOLDS
from radnet_mm.evaluation.functional.tube_matching import Matches
from radnet_mm.structures.tubes import DEFAULT_THRESHOLD

TUBE_IOU = 0.5
_PLATEAU = 0.93  # The fraction of the best F1 that counts as equally good.
_MARGIN = 3  # Further below the weakest right tube than this factor, only false ones are gained.


class OperatingPoint(NamedTuple):
    """How the tubes that score `threshold` or more fare, in percent."""

    threshold: float
    precision: float
    recall: float
    f1: float

    def metrics(self, prefix: str = '') -> dict[str, float]:
        names = ('precision', 'recall', 'F1')
        return {f'{prefix}tube_{name}@{TUBE_IOU}': value for name, value in zip(names, self[1:])}


class ThresholdCurve:
    """The operating points of some videos' matched tubes, at every score that they have."""

    def __init__(self, videos: Iterable[Matches]) -> None:
        videos, level = list(videos), VIDEO_THRESHOLDS.index(TUBE_IOU)
        scores = np.concatenate([np.empty(0), *(each.scores for each in videos)])
        hits = np.concatenate([np.empty(0), *(each.hits[:, level] for each in videos)])
        negated, ranks = np.unique(-scores, return_inverse=True)
        # Point 0 keeps nothing, so that there always is one.
        self._scores = np.r_[np.inf, -negated]
        kept, found = (np.r_[0, np.bincount(ranks, each).cumsum()] for each in (None, hits))
        truths = max(sum(len(each.truth_labels) for each in videos), 1)
        self._precision, self._recall = 100 * found / kept.clip(min=1), 100 * found / truths
        self._f1 = 200 * found / (kept + truths)

    def at(self, threshold: float) -> OperatingPoint:
        last = np.count_nonzero(self._scores >= threshold) - 1
        values = (float(each[last]) for each in (self._precision, self._recall, self._f1))
        return OperatingPoint(threshold, *values)

    def best(self) -> OperatingPoint:
        """The highest threshold with the best F1; the default one if no tube is right."""
        best = self._f1.argmax()
        return self.at(float(self._scores[best]) if best else DEFAULT_THRESHOLD)

    def lenient_threshold(self) -> float | None:
        """The low end of F1's plateau, or None if no tube is right.

        Unseen videos score lower than training videos do, and a small sample's peak is noise.
        """
        if not self._f1.any():
            return None
        last = np.flatnonzero(self._f1 >= _PLATEAU * self._f1.max())[-1]
        kept, dropped = np.r_[self._scores, 0][last : last + 2]
        weakest_right = self._scores[self._recall.searchsorted(self._recall[last])]
        return float(f'{max(math.sqrt(kept * dropped), weakest_right / _MARGIN):.3g}')
