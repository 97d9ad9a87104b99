"""Matches one video's results with its truth, and keeps a few bytes for each detection."""

from dataclasses import dataclass, replace

import numpy as np

from radnet_mm.evaluation.functional.greedy_matching import Matching, match_greedily
from radnet_mm.evaluation.functional.protocols import FRAME_THRESHOLD, VIDEO_THRESHOLDS, Protocol
from radnet_mm.geometry.ignoring import on_ignored
from radnet_mm.geometry.nms import tube_nms
from radnet_mm.geometry.overlaps import PackedTubes
from radnet_mm.geometry.ranking import best_first
from radnet_mm.structures import VideoTubes

ERROR_KINDS = ('localisation', 'classification', 'time', 'other')
_LOCALISATION, _CLASSIFICATION, _TIME, _OTHER = np.arange(len(ERROR_KINDS), dtype=np.int8)


@dataclass(frozen=True, eq=False)
class Matches:
    """N detections, best first, and the M truths that they were matched with.

    Attributes:
        labels, scores: (N,).
        hits: (N, T) bool, for each threshold.
        errors: (N,) index into `ERROR_KINDS`; it has a meaning only for misses on frames.
        truth_labels: (M,).
        seen_as: (M,) the class of the best detection on each truth, or -1.
    """

    labels: np.ndarray
    scores: np.ndarray
    hits: np.ndarray
    errors: np.ndarray
    truth_labels: np.ndarray
    seen_as: np.ndarray

    def select(self, rows: np.ndarray) -> 'Matches':
        """The detections at the indices `rows`, against the same truth."""
        return replace(
            self,
            labels=self.labels[rows],
            scores=self.scores[rows],
            hits=self.hits.take(rows, axis=0),
            errors=self.errors[rows],
        )


@dataclass(frozen=True, eq=False)
class VideoMatches:
    """One video's matches on frames and on tubes.

    Attributes:
        has_detections: If false, `frames` was made from the boxes of the tubes.
    """

    frames: Matches
    tubes: Matches
    has_detections: bool


def match_video(
    truth: VideoTubes, results: VideoTubes, protocol: Protocol, annotated_frames_only: bool = False
) -> VideoMatches:
    """Match results with truth whose labels index the same classes.

    Results are scaled to the truth's frame size if both state theirs. A tube with no score
    counts as certain. Boxes on ignored people, and tubes that are mostly such boxes, are left out.
    """
    results = results.resized(truth.width, truth.height)
    true_tubes, tubes = PackedTubes.from_tubes(truth.tubes), PackedTubes.from_tubes(results.tubes)
    scores = np.array([1 if tube.score is None else tube.score for tube in results.tubes], float)
    rows = np.empty((0, 7)) if results.detections is None else results.detections
    if len(rows):
        boxes, box_scores = PackedTubes.from_boxes(rows[:, 1], rows[:, 0], rows[:, 3:]), rows[:, 2]
    else:
        boxes, box_scores = tubes.split_into_frames(), np.repeat(scores, tubes.ends - tubes.starts)
    true_boxes = true_tubes.split_into_frames()
    if truth.ignored:
        people = true_boxes, PackedTubes.from_tubes(truth.ignored).split_into_frames(), protocol.pad
        kept = np.flatnonzero(~on_ignored(boxes, *people))
        boxes, box_scores = boxes.select(kept), box_scores[kept]
        ignored_frames = np.add.reduceat(on_ignored(tubes.split_into_frames(), *people), tubes.rows)
        kept = np.flatnonzero(2 * ignored_frames <= tubes.ends - tubes.starts)
        tubes, scores = tubes.select(kept), scores[kept]
    frames = _match_frames(
        boxes, box_scores.astype(np.float32), true_boxes, protocol, annotated_frames_only
    )
    return VideoMatches(frames, _match_tubes(tubes, scores, true_tubes, protocol), len(rows) > 0)


def _rank(tubes: PackedTubes, scores: np.ndarray) -> np.ndarray:
    by_start = np.argsort(tubes.starts, kind='stable')
    return by_start[best_first(scores[by_start])]


def _match_frames(
    boxes: PackedTubes,
    scores: np.ndarray,
    truth: PackedTubes,
    protocol: Protocol,
    annotated_frames_only: bool,
) -> Matches:
    order = _rank(boxes, scores)
    ranked = boxes.select(order)
    matching = match_greedily(
        ranked, truth, (FRAME_THRESHOLD,), protocol.pad, 1, protocol.skips_taken
    )
    matches = _summarise(ranked, scores[order], truth, matching)
    return matches.select(np.flatnonzero(matching.near_any)) if annotated_frames_only else matches


def _match_tubes(
    tubes: PackedTubes, scores: np.ndarray, truth: PackedTubes, protocol: Protocol
) -> Matches:
    order = _rank(tubes, scores)
    if protocol.tube_nms is not None:
        order = order[tube_nms(tubes, best_first(scores), protocol.tube_nms)[order]]
    ranked = tubes.select(order)
    matching = match_greedily(
        ranked, truth, VIDEO_THRESHOLDS, protocol.pad, protocol.pad, protocol.skips_taken
    )
    return _summarise(ranked, scores[order], truth, matching)


def _summarise(
    ranked: PackedTubes, scores: np.ndarray, truth: PackedTubes, matching: Matching
) -> Matches:
    occurs = np.bincount(truth.labels, minlength=ranked.labels.max(initial=0) + 1) > 0
    # Later lines take precedence.
    errors = np.where(occurs[ranked.labels] & ~matching.near_any, _TIME, _OTHER)
    errors[matching.on_other] = _CLASSIFICATION
    errors[matching.near_own] = _LOCALISATION
    return Matches(
        ranked.labels.astype(np.int16),
        scores,
        matching.hits,
        errors,
        truth.labels.astype(np.int16),
        matching.seen_as.astype(np.int16),
    )
