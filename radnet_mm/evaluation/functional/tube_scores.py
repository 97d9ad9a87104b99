"""Frame-mAP, video-mAP and the error breakdown, from the matches of each video."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from statistics import fmean

import numpy as np

from radnet_mm.evaluation.functional.average_precision import share_over_recall
from radnet_mm.evaluation.functional.operating_points import OperatingPoint, ThresholdCurve
from radnet_mm.evaluation.functional.protocols import (
    AVERAGED_THRESHOLDS,
    FRAME_THRESHOLD,
    REPORTED_THRESHOLDS,
    VIDEO_THRESHOLDS,
    Protocol,
)
from radnet_mm.evaluation.functional.tube_matching import ERROR_KINDS, Matches, VideoMatches
from radnet_mm.geometry.ranking import best_first
from radnet_mm.structures.tubes import DEFAULT_THRESHOLD

FRAME_AP = f'frame_AP@{FRAME_THRESHOLD}'
AVERAGED_AP = 'video_AP@0.5:0.95'
AP_NAMES = (FRAME_AP, *(f'video_AP@{level}' for level in REPORTED_THRESHOLDS), AVERAGED_AP)
ERROR_NAMES = (*ERROR_KINDS, 'missed')


def mean_name(ap_name: str) -> str:
    """`frame_mAP@0.5` for `frame_AP@0.5`."""
    return ap_name.replace('_AP', '_mAP')


@dataclass(frozen=True)
class TubeScores:
    """Scores in percent.

    Attributes:
        metrics: `frame_mAP@0.5`, `video_mAP@0.2`, ...; 0 if no class has any truth.
        errors: The mean share of frame-AP lost to each kind of error, if the protocol has them.
        per_class: For each class with truth, `frame_AP@0.5`, ... and its errors.
        left_out: The classes with no truth.
        at_threshold, at_best: The tubes at the results' score threshold, and at the best one.
    """

    metrics: dict[str, float]
    errors: dict[str, float]
    per_class: dict[str, dict[str, float]]
    left_out: list[str]
    at_threshold: OperatingPoint
    at_best: OperatingPoint

    @property
    def all_metrics(self) -> dict[str, float]:
        """`metrics`, with `tube_F1@0.5`, `best_tube_F1@0.5` and their precision and recall."""
        return self.metrics | self.at_threshold.metrics() | self.at_best.metrics('best_')


def use_one_frame_source(videos: Mapping[str, VideoMatches]) -> dict[str, VideoMatches]:
    """Tubes stand in for frame detections only if no video at all has any."""
    if not any(video.has_detections for video in videos.values()):
        return dict(videos)
    consistent = {}
    for name, video in videos.items():
        if not video.has_detections:
            nothing = video.frames.select(np.empty(0, np.intp))
            nothing = replace(nothing, seen_as=np.full_like(nothing.seen_as, -1))
            video = VideoMatches(nothing, video.tubes, has_detections=True)
        consistent[name] = video
    return consistent


def rank_by_class(videos: Mapping[str, Matches]) -> Iterator[tuple[int, Matches, int]]:
    """Yield each class that has truth, its detections best first, and its number of truths."""
    # The order of concatenation breaks ties.
    parts = [videos[name] for name in sorted(videos)]
    if not parts:
        return
    names = [field.name for field in fields(Matches)]
    pooled = Matches(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
    for label, num_truths in enumerate(np.bincount(pooled.truth_labels).tolist()):
        if num_truths:
            rows = np.flatnonzero(pooled.labels == label)
            yield label, pooled.select(rows[best_first(pooled.scores[rows])]), num_truths


def score_matches(
    videos: Mapping[str, VideoMatches],
    classes: Sequence[str],
    protocol: Protocol,
    threshold: float | None = None,
) -> TubeScores:
    """Score any set of matched videos, keyed by name."""
    videos = use_one_frame_source(videos)
    frames = rank_by_class({name: video.frames for name, video in videos.items()})
    tubes = rank_by_class({name: video.tubes for name, video in videos.items()})
    per_class = {}
    for (label, boxes, true_boxes), (_, linked, true_tubes) in zip(frames, tubes, strict=True):
        values = {FRAME_AP: protocol.average_precision(boxes.hits[:, 0], true_boxes)}
        values |= _video_aps(linked, true_tubes, protocol)
        if protocol.explains_errors:
            values |= _errors(boxes, true_boxes)
        per_class[classes[label]] = {name: 100 * value for name, value in values.items()}

    def mean(name: str) -> float:
        return fmean([values[name] for values in per_class.values()] or [0])

    curve = ThresholdCurve(video.tubes for video in videos.values())
    return TubeScores(
        metrics={mean_name(name): mean(name) for name in AP_NAMES},
        errors={name: mean(name) for name in ERROR_NAMES if protocol.explains_errors},
        per_class=per_class,
        left_out=[name for name in classes if name not in per_class],
        at_threshold=curve.at(DEFAULT_THRESHOLD if threshold is None else threshold),
        at_best=curve.best(),
    )


def _video_aps(ranked: Matches, num_truths: int, protocol: Protocol) -> dict[str, float]:
    aps = {
        threshold: protocol.average_precision(hits, num_truths)
        for threshold, hits in zip(VIDEO_THRESHOLDS, ranked.hits.T, strict=True)
    }
    values = {f'video_AP@{threshold}': aps[threshold] for threshold in REPORTED_THRESHOLDS}
    return values | {AVERAGED_AP: fmean(aps[threshold] for threshold in AVERAGED_THRESHOLDS)}


def _errors(ranked: Matches, num_truths: int) -> dict[str, float]:
    hits = ranked.hits[:, 0]
    shares = {
        kind: share_over_recall((ranked.errors == index) & ~hits, hits, num_truths, start=0.0)
        for index, kind in enumerate(ERROR_KINDS)
    }
    return shares | {'missed': 1 - int(hits.sum()) / num_truths}
