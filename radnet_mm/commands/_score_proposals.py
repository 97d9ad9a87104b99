"""The `score` command, for temporal proposals and detections."""

import argparse
import hashlib
from typing import Any

import numpy as np

from radnet_mm.commands._outputs import write_report
from radnet_mm.commands._score_tubes import choose_split, name_models
from radnet_mm.errors import InputError, some_names
from radnet_mm.evaluation.functional import segment_scores
from radnet_mm.evaluation.functional.segment_scores import RecallCurve, describe_grid
from radnet_mm.files import check_outputs
from radnet_mm.formats.activitynet import read_results
from radnet_mm.formats.reading import located
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.structures.segments import SegmentSet

_TUBE_OPTIONS = ('protocol', 'annotated_frames_only', 'html', 'ranks', 'bins', 'bin_edges')
_TEST_SPLITS = ('test1', 'test', 'testing', 'validation', 'val')


def score_proposals(args: argparse.Namespace) -> None:
    check_outputs([args.out, args.plot], [args.annotations, *args.results])
    for option in _TUBE_OPTIONS:
        if getattr(args, option):
            raise InputError(f'--{option.replace("_", "-")} is for tubes; these are proposals')
    budget = 100 if args.max_average_proposals is None else args.max_average_proposals
    grid = args.grid or 'activitynet'
    annotations = read_segments(args.annotations, args.fps)
    with located(args.annotations):
        split, names = _test_videos(annotations, args.split, args.videos_in_results)

    curves: dict[str, RecallCurve] = {}
    entries: dict[str, dict[str, Any]] = {}
    for model, path in name_models(args.results).items():
        results = read_results(path)
        scored = [name for name in names if name in results.videos or not args.videos_in_results]
        if results.videos and not results.videos.keys() & names:
            raise InputError(
                f'{path} has no video of split {split}. It names '
                f'{some_names(list(results.videos))}, and the annotations {some_names(names)}.'
            )
        truth = SegmentSet(annotations.classes, {name: annotations.videos[name] for name in scored})
        with located(path):
            curves[model] = segment_scores.average_recall(
                truth.videos, results.videos, budget, grid
            )
            entries[model] = _entries(truth, results, curves[model], grid, args)
        entries[model]['results'] = str(path)
        print(
            f'{model}: {entries[model]["videos"]} videos with truth, split {split}, '
            f'{describe_grid(curves[model].thresholds)}, {budget} proposals a video on average'
        )
        print('\n'.join(f'{key}: {value:.2f}' for key, value in entries[model]['metrics'].items()))
        if missing := entries[model]['videos_without_results']:
            print(f'{missing} of these videos are not in the results; see --videos-in-results.')
    if args.out:
        report = dict(protocol=grid, max_average_proposals=budget, split=split)
        report['annotations'] = str(args.annotations)
        write_report(
            report | ({'models': entries} if len(entries) > 1 else entries[model]), args.out
        )
    if args.plot:
        from radnet_mm.visualization.proposals import plot_recall

        plot_recall(curves, args.plot)


def _test_videos(
    annotations: SegmentSet, split: str | None, videos_in_results: bool
) -> tuple[str, list[str]]:
    if split is None and not videos_in_results:
        for name in _TEST_SPLITS:
            # ActivityNet's test videos are listed, but with no segments.
            if any(len(annotations.videos[each]) for each in annotations.splits.get(name, ())):
                return name, annotations.splits[name]
    return choose_split(annotations, split, videos_in_results=True)


def _entries(
    truth: SegmentSet, results: SegmentSet, curve: RecallCurve, grid: str, args: argparse.Namespace
) -> dict[str, Any]:
    annotated = [name for name, video in truth.videos.items() if len(video)]
    entries: dict[str, Any] = {
        'metrics': curve.metrics,
        'videos': len(annotated),
        'videos_without_results': sum(name not in results.videos for name in annotated),
        'annotations_sha256': _hash(truth),
    }
    if results.classes:
        thresholds = segment_scores.DETECTION_GRIDS[grid]
        aps = segment_scores.detection_aps(truth, results, thresholds, args.ignore_unknown_classes)
        entries['metrics'] |= segment_scores.detection_metrics(aps, thresholds)
        entries['per_class'] = {
            name: {f'AP@{threshold:g}': ap for threshold, ap in zip(thresholds, values.tolist())}
            for name, values in aps.items()
        }
    return entries


def _hash(truth: SegmentSet) -> str:
    """The same for the same segments, whatever their order or file format."""
    rows = sorted(
        (name, truth.classes[label], *times)
        for name, video in truth.videos.items()
        for label, times in zip(np.asarray(video.labels), video.times.tolist())
    )
    return hashlib.sha256(repr(rows).encode()).hexdigest()
