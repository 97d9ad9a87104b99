"""Average recall of temporal proposals and mAP of temporal detections, as ActivityNet's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.average_precision import envelope_ap
from radnet_mm.evaluation.functional.names import pair_classes
from radnet_mm.geometry.segments import segment_iou
from radnet_mm.structures.segments import SegmentSet, VideoSegments

RECALL_GRIDS = {'activitynet': np.linspace(0.5, 0.95, 10), 'thumos': np.linspace(0.5, 1.0, 11)}
DETECTION_GRIDS = {'activitynet': np.linspace(0.5, 0.95, 10), 'thumos': np.arange(3, 8) / 10}
MAX_BUDGET = 100_000
_POINTS = 100
_REPORTED_COUNTS = (1, 5, 10, 20, 50, 100, 200, 500, 1000)
_OVERLAPS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class RecallCurve:
    """Recall against the average number of proposals for each video.

    Attributes:
        budget: The largest such number.
        thresholds: (T,) tIoU.
        recall: (T, 100) in percent, at each of `counts`.
        ranks: By video, (T, N): the proposals before the first that finds each true segment;
            infinite if none within the budget does.
    """

    budget: int
    thresholds: np.ndarray
    recall: np.ndarray
    ranks: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def counts(self) -> np.ndarray:
        return np.arange(1, _POINTS + 1) * self.budget / _POINTS

    @property
    def metrics(self) -> dict[str, float]:
        """`AR@n` for the usual n within the budget, and `AUC`."""
        counts, average = self.counts, self.recall.mean(axis=0)
        shown = sorted(
            {self.budget, *(n for n in _REPORTED_COUNTS if counts[0] <= n < self.budget)}
        )
        metrics = {f'AR@{n}': float(np.interp(n, counts, average)) for n in shown}
        return metrics | {'AUC': float((average[1:] + average[:-1]).sum() / 2 / _POINTS)}


def check_recall_settings(budget: int, grid: str) -> None:
    if grid not in RECALL_GRIDS:
        raise InputError(f'the tIoU grid is {grid!r}; use one of {", ".join(RECALL_GRIDS)}')
    if not isinstance(budget, int) or not 1 <= budget <= MAX_BUDGET:
        raise InputError(f'max_average_proposals is {budget}; use 1 to {MAX_BUDGET:,}')


def describe_grid(thresholds: np.ndarray) -> str:
    return f'tIoU {thresholds[0]:g} to {thresholds[-1]:g} in {len(thresholds)} steps'


def average_recall(
    truth: Mapping[str, VideoSegments],
    proposals: Mapping[str, VideoSegments],
    budget: int = 100,
    grid: str = 'activitynet',
) -> RecallCurve:
    """Score proposals. Videos share the budget in proportion to how many proposals they have.

    Proposals for videos with no truth use up budget. Of equal scores the earlier counts first.
    """
    check_recall_settings(budget, grid)
    thresholds = RECALL_GRIDS[grid]
    annotated = {name: video for name, video in truth.items() if len(video)}
    if not annotated:
        raise InputError(f'the {len(truth)} videos to score have no annotated segments')
    allowance = budget * len(annotated)
    total = sum(map(len, proposals.values()))
    counts = {name: len(proposals.get(name, ())) for name in annotated}
    kept = {name: min(n, n * allowance // total) for name, n in counts.items() if n}
    total_kept = sum(kept.values())
    found = np.zeros((len(thresholds), _POINTS))
    first = {name: np.full((len(thresholds), len(v)), np.inf) for name, v in annotated.items()}
    for name, count in kept.items():
        if count:
            ranked = proposals[name].best_first().times[:count]
            used = [
                min(count, count * point * allowance // (_POINTS * total_kept))
                for point in range(1, _POINTS + 1)
            ]
            ranks = _first_hits(annotated[name].times, ranked, thresholds)
            found += (ranks[:, :, None] < used).sum(axis=1)
            first[name] = np.where(ranks < used[-1], ranks, np.inf)
    return RecallCurve(budget, thresholds, 100 * found / sum(map(len, annotated.values())), first)


def _first_hits(truth: np.ndarray, ranked: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """(T, N): for each threshold and true segment, how many proposals come before its first hit."""
    ranks = []
    step = max(_OVERLAPS_AT_ONCE // len(ranked), 1)
    for first in range(0, len(truth), step):
        overlaps = segment_iou(truth[first : first + step, None], ranked)
        best_so_far = np.maximum.accumulate(overlaps, axis=1)
        ranks += [np.searchsorted(row, thresholds) for row in best_so_far]
    return np.array(ranks).T


def detection_aps(
    annotations: SegmentSet,
    results: SegmentSet,
    thresholds: np.ndarray,
    ignore_unknown: bool = False,
    ambiguous: Mapping[str, np.ndarray] | None = None,
) -> dict[str, np.ndarray]:
    """The (T,) AP in percent of each class that has truth. Classes are matched by name.

    Args:
        ambiguous: By video, (N, 2) times. A miss that overlaps one at all does not count.
    """
    labels = pair_classes(results.classes, annotations.classes, ignore_unknown)
    true_labels = np.concatenate([np.asarray(each.labels) for each in annotations.videos.values()])
    num_truths = np.bincount(true_labels, minlength=len(annotations.classes))
    no_hits = np.empty((0, len(thresholds)), bool)
    parts = [(np.empty(0, np.int64), np.empty(0), no_hits, no_hits)]
    for name, video in results.videos.items():
        if name in annotations.videos and len(video):
            ranked = video.best_first()
            own_labels = labels[ranked.labels]
            hits = _match(annotations.videos[name], ranked.times, own_labels, thresholds)
            unclear = (ambiguous or {}).get(name, np.empty((0, 2)))
            counted = hits | ~segment_iou(ranked.times[:, None], unclear).any(axis=1, keepdims=True)
            parts.append((own_labels, np.asarray(ranked.scores), hits, counted))
    found_labels, scores, hits, counted = map(np.concatenate, zip(*parts))
    order = np.argsort(-scores, kind='stable')
    aps = {}
    for label in np.flatnonzero(num_truths):
        rows = order[found_labels[order] == label]
        levels = zip(hits[rows].T, counted[rows].T)
        values = [100 * envelope_ap(own[kept], num_truths[label]) for own, kept in levels]
        aps[annotations.classes[label]] = np.array(values)
    return aps


def _match(
    truth: VideoSegments, times: np.ndarray, labels: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """(N, T) whether each detection, best first, takes the closest free segment of its class."""
    hits = np.zeros((len(times), len(thresholds)), bool)
    for label in np.unique(np.asarray(truth.labels)):
        rows = np.flatnonzero(labels == label)
        overlaps = segment_iou(times[rows, None], truth.times[truth.labels == label])
        free = np.ones((len(thresholds), overlaps.shape[1]), bool)
        for row in np.flatnonzero(overlaps.max(axis=1) >= thresholds.min()):
            reachable = overlaps[row] * free
            hits[rows[row]] = taken = reachable.max(axis=1) >= thresholds
            free[taken, reachable.argmax(axis=1)[taken]] = False
    return hits


def detection_metrics(aps: Mapping[str, np.ndarray], thresholds: np.ndarray) -> dict[str, float]:
    means = np.mean(list(aps.values()), axis=0)
    metrics = {f'mAP@{threshold:g}': float(mean) for threshold, mean in zip(thresholds, means)}
    return metrics | {f'mAP@{thresholds[0]:g}:{thresholds[-1]:g}': float(means.mean())}
