"""People whose action is not labelled: who they are, and which results lie on them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from radnet_mm.geometry.jit import kernel
from radnet_mm.geometry.overlaps import PackedTubes, mean_iou, time_neighbours, tube_iou
from radnet_mm.structures import IGNORED, Tube, TubeSet
from radnet_mm.structures.combining import drop_classes

_MIN_IOU = 0.5


def on_ignored(
    boxes: PackedTubes, labelled: PackedTubes, ignored: PackedTubes, pad: float
) -> np.ndarray:
    """(N,) whether boxes reach IoU 0.5 with an ignored box, and fit it better than any labelled.

    All three hold tubes of one frame. A side measures `x2 - x1 + pad`.
    """
    with_ignored, with_labelled = (
        _best_ious(boxes, others, *time_neighbours(boxes, others, 0), float(pad))
        for others in (ignored, labelled)
    )
    return (with_ignored >= _MIN_IOU) & (with_ignored > with_labelled)


@kernel
def _best_ious(
    boxes: PackedTubes,
    others: PackedTubes,
    by_start: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    pad: float,
) -> np.ndarray:
    best = np.zeros(len(first))
    for i in range(len(first)):
        for near in range(first[i], stop[i]):
            best[i] = max(best[i], tube_iou(boxes, i, others, by_start[near], pad, 1))
    return best


def as_ignored(people: Sequence[Tube], labelled: Sequence[Tube]) -> list[Tube]:
    """`people` as ignored tubes, less the frames on which a labelled tube is the same person."""
    starts, ends = np.array([(tube.start, tube.end) for tube in labelled], int).reshape(-1, 2).T
    ignored = []
    for person in people:
        unlabelled = np.ones(len(person.boxes), bool)
        for index in np.flatnonzero((starts < person.end) & (ends > person.start)).tolist():
            tube = labelled[index]
            start, end = max(tube.start, person.start), min(tube.end, person.end)
            rows = person.boxes, start - person.start, tube.boxes, start - tube.start
            if mean_iou(*rows, end - start, 1.0) >= _MIN_IOU:
                unlabelled[start - person.start : end - person.start] = False
        ignored += replace(person, label=IGNORED, score=None).parts(unlabelled)
    return ignored


def ignore_classes(tube_set: TubeSet, names: Collection[str]) -> TubeSet:
    """Drop these classes, and keep their people as ignored wherever no other class labels them."""
    kept = drop_classes(tube_set, names)
    videos = {}
    for name, video in kept.videos.items():
        people = [t for t in tube_set.videos[name].tubes if tube_set.classes[t.label] in names]
        videos[name] = replace(video, ignored=video.ignored + as_ignored(people, video.tubes))
    return replace(kept, videos=videos)


def as_labels(results: TubeSet, threshold: float) -> TubeSet:
    """A model's tubes as model-labelled annotations.

    Those that score `threshold` become labels. Of one that scores half as much the model is
    unsure, so its person is ignored, and not taken for background.
    """
    videos = {}
    for name, video in results.videos.items():
        sure = [t for t in video.tubes if t.score is None or t.score >= threshold]
        unsure = [t for t in video.tubes if t.score and threshold / 2 <= t.score < threshold]
        ignored = list(video.ignored)
        for tube in sorted(unsure, key=lambda tube: -(tube.score or 0)):
            ignored += as_ignored([tube], sure + ignored)
        tubes = [replace(tube, score=None) for tube in sure]
        videos[name] = replace(
            video, tubes=tubes, detections=None, ignored=ignored, model_labelled=True
        )
    return replace(results, videos=videos, threshold=None)
