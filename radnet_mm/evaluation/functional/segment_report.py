"""Scores files of temporal proposals or detections, for the terminal and `report.json`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.evaluation.functional.names import choose_split, pair_videos
from radnet_mm.evaluation.functional.reports import metric_lines, name_models, write_report
from radnet_mm.evaluation.functional.segment_scores import (
    DETECTION_GRIDS,
    RecallCurve,
    average_recall,
    check_recall_settings,
    describe_grid,
    detection_aps,
    detection_metrics,
)
from radnet_mm.files import PathLike
from radnet_mm.formats.reading import located
from radnet_mm.formats.segment_readers import read_segment_results, read_with_ambiguous
from radnet_mm.structures.segments import SegmentSet


@dataclass(frozen=True)
class SegmentReport:
    """The scores of some result files, each under a short name. It prints as text.

    Attributes:
        settings, models: How they were scored, and each one's `metrics`, as in `report.json`.
        segments: For each, the truth that was scored, and its results.
    """

    settings: dict[str, Any]
    models: dict[str, dict[str, Any]]
    curves: dict[str, RecallCurve]
    segments: dict[str, tuple[SegmentSet, SegmentSet]]

    def __str__(self) -> str:
        lines = []
        for (name, model), curve in zip(self.models.items(), self.curves.values()):
            lines.append(
                f'{name}: {model["videos"]} videos with truth, split {self.settings["split"]}, '
                f'{describe_grid(curve.thresholds)}, {curve.budget} proposals a video on average'
            )
            lines += metric_lines(model['metrics'])
            if missing := model['videos_without_results']:
                lines.append(
                    f'{missing} of these videos are not in the results; see --videos-in-results.'
                )
        return '\n'.join(lines)

    def write_json(self, path: PathLike) -> None:
        write_report(self.settings, self.models, path)


def score_segment_files(
    annotations: PathLike,
    results: PathLike | Sequence[PathLike],
    *,
    split: str | None = None,
    videos_in_results: bool = False,
    ignore_unknown_classes: bool = False,
    max_average_proposals: int = 100,
    grid: str = 'activitynet',
    fps: float | None = None,
) -> SegmentReport:
    """Score a result file for each model. The arguments are `score`'s.

    Example:
        >>> score_segment_files('thumos14/test', 'daps.json').models['daps']['metrics']['AR@50']
    """
    check_recall_settings(max_average_proposals, grid)
    labels, ambiguous = read_with_ambiguous(annotations, fps)
    with located(annotations):
        wanted = split or ('all' if videos_in_results else None)
        split, videos = choose_split(labels.annotated_splits, labels.videos, wanted)

    models, curves, segments = {}, {}, {}
    for name, path in name_models(results).items():
        found = read_segment_results(path, annotations, labels.classes)
        pairs = pair_videos(found.videos, labels.videos)
        found = replace(found, videos={pairs.get(key, key): v for key, v in found.videos.items()})
        if found.videos and not found.videos.keys() & videos:
            raise InputError(
                f'{path} has no video of split {split}. It names {some_names(list(found.videos))}, '
                f'and the split {some_names(videos)}. Rename them, or give another --split.'
            )
        scored = [each for each in videos if each in found.videos or not videos_in_results]
        truth = SegmentSet(labels.classes, {each: labels.videos[each] for each in scored})
        segments[name] = truth, found
        annotated = [each for each in truth.videos if len(truth.videos[each])]
        with located(path):
            curves[name] = average_recall(truth.videos, found.videos, max_average_proposals, grid)
            models[name] = entries = dict[str, Any](
                results=str(path),
                metrics=curves[name].metrics,
                videos=len(annotated),
                videos_without_results=sum(each not in found.videos for each in annotated),
                annotations_sha256=_hash_annotations(truth),
            )
            if found.classes:
                levels = DETECTION_GRIDS[grid]
                aps = detection_aps(truth, found, levels, ignore_unknown_classes, ambiguous)
                entries['metrics'] |= detection_metrics(aps, levels)
                entries['per_class'] = {
                    label: {f'AP@{level:g}': ap for level, ap in zip(levels, values.tolist())}
                    for label, values in aps.items()
                }
    settings = dict(protocol=grid, max_average_proposals=max_average_proposals, split=split)
    return SegmentReport(settings | {'annotations': str(annotations)}, models, curves, segments)


def _hash_annotations(truth: SegmentSet) -> str:
    """The same for the same segments, whatever their order or file format."""
    rows = sorted(
        (name, truth.classes[label], *times)
        for name, video in truth.videos.items()
        for label, times in zip(np.asarray(video.labels), video.times.tolist())
    )
    return hashlib.sha256(repr(rows).encode()).hexdigest()
