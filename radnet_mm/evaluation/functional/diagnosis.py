"""Closer looks at matched results: curves, confusions and the worst videos."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from radnet_mm.evaluation.functional.average_precision import precision_at_hits
from radnet_mm.evaluation.functional.protocols import Protocol
from radnet_mm.evaluation.functional.tube_matching import ERROR_KINDS, Matches
from radnet_mm.evaluation.functional.tube_scores import rank_by_class


def precision_recall(
    videos: Mapping[str, Matches], level: int = 0, points: int = 100
) -> dict[int, np.ndarray]:
    """For each class with truth, (P, 2) recall and precision at up to `points` of its hits."""
    curves = {}
    for label, ranked, num_truths in rank_by_class(videos):
        precision = precision_at_hits(ranked.hits[:, level])
        chosen = np.linspace(0, len(precision) - 1, min(points, len(precision))).round().astype(int)
        curves[label] = np.column_stack([(chosen + 1) / num_truths, precision[chosen]])
    return curves


def confusions(videos: Mapping[str, Matches], num_classes: int) -> np.ndarray:
    """(C, C + 1) counts of truths by their class and that of the best detection on them.

    The last column counts the truths with no detection on them.
    """
    counts = np.zeros((num_classes, num_classes + 1), np.int64)
    for matches in videos.values():
        np.add.at(counts, (matches.truth_labels, matches.seen_as), 1)
    return counts


class VideoSummary(NamedTuple):
    """How one video fared, with the detections of all classes ranked together.

    Attributes:
        ap, recall: In percent.
        main_error: The commonest fault among its best detections, one for each truth; a truth
            with no detection left for it is 'missed'.
    """

    name: str
    labels: list[int]
    truths: int
    ap: float
    recall: float
    main_error: str


def worst_videos(videos: Mapping[str, Matches], protocol: Protocol) -> list[VideoSummary]:
    """The videos that have truth: lowest AP first, then most truths."""
    summaries = []
    for name, matches in videos.items():
        truths, hits = len(matches.truth_labels), matches.hits[:, 0]
        if not truths:
            continue
        faults = np.bincount(matches.errors[:truths][~hits[:truths]], minlength=len(ERROR_KINDS))
        counts = [0, *faults, truths - len(hits)]
        summaries.append(
            VideoSummary(
                name,
                np.unique(matches.truth_labels).tolist(),
                truths,
                ap=100 * protocol.average_precision(hits, truths),
                recall=100 * int(hits.sum()) / truths,
                main_error=('-', *ERROR_KINDS, 'missed')[np.argmax(counts)],
            )
        )
    return sorted(summaries, key=lambda video: (video.ap, -video.truths, video.name))
