"""The HTML report for temporal proposals and detections."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from radnet_mm.evaluation.functional.segment_report import SegmentReport
from radnet_mm.evaluation.functional.segment_scores import RecallCurve, describe_grid
from radnet_mm.evaluation.functional.tube_tables import Table
from radnet_mm.files import PathLike
from radnet_mm.geometry.segments import segment_iou
from radnet_mm.structures.segments import SegmentSet, VideoSegments
from radnet_mm.visualization.html_report import svg_data, write_page
from radnet_mm.visualization.proposals import recall_figure

_WORST_VIDEOS = 12
_DRAWN_TRUTHS, _DRAWN_PROPOSALS = 300, 300
_TOP_CONFUSIONS = 10
_LENGTH_BINS = 4


def write_segment_report(report: SegmentReport, path: PathLike) -> None:
    names = list(dict.fromkeys(key for model in report.models.values() for key in model['metrics']))
    rows = [
        [name, *(f'{each["metrics"][key]:.1f}' if key in each['metrics'] else '-' for key in names)]
        for name, each in report.models.items()
    ]
    settings, curve = report.settings, next(iter(report.curves.values()))
    write_page(
        'segment_report.html.jinja',
        path,
        subtitle=f'{Path(settings["annotations"]).name}: split {settings["split"]}, '
        f'{describe_grid(curve.thresholds)}, {curve.budget} proposals a video on average',
        summary=Table('Scores (%)', ['model', *names], rows),
        plot=svg_data(recall_figure(report.curves)),
        models={name: _model_section(report, name) for name in report.models},
    )


def _model_section(report: SegmentReport, name: str) -> dict[str, Any]:
    entries, curve, (truth, found) = report.models[name], report.curves[name], report.segments[name]
    videos = [truth.videos[each] for each in curve.ranks]
    labels = np.concatenate([np.asarray(video.labels) for video in videos])
    lengths = np.concatenate([np.diff(video.times)[:, 0] for video in videos])
    edges = np.unique(np.quantile(lengths, np.linspace(0, 1, _LENGTH_BINS + 1)))
    bins = np.digitize(lengths, edges[1:-1])
    by_length = {
        f'{lengths[bins == n].min():.3g} to {lengths[bins == n].max():.3g} s': bins == n
        for n in np.unique(bins)
    }
    by_class = {truth.classes[label]: labels == label for label in np.unique(labels)}
    early = {each: 100 * (ranks < ranks.shape[1]).mean() for each, ranks in curve.ranks.items()}
    aps = entries.get('per_class', {})
    ap_rows = [[label, *(f'{ap:.1f}' for ap in own.values())] for label, own in aps.items()]
    return {
        'missing': entries['videos_without_results'],
        'recall': [
            _recall_table('Recall by class (%)', 'class', by_class, curve),
            _recall_table('Recall by length (%)', 'length', by_length, curve),
        ],
        'ap': aps and Table('AP by class (%)', ['class', *next(iter(aps.values()))], ap_rows),
        'confusions': _confusions(truth, found),
        'worst': [
            {'name': each, 'recall': early[each], **_timeline(each, truth, found)}
            for each in sorted(early, key=early.__getitem__)[:_WORST_VIDEOS]
        ],
    }


def _recall_table(
    title: str, kind: str, groups: dict[str, np.ndarray], curve: RecallCurve
) -> Table:
    hits = np.isfinite(np.hstack(list(curve.ranks.values())))
    early = np.hstack([ranks < ranks.shape[1] for ranks in curve.ranks.values()])
    shown = [0, 4, 8]
    columns = 100 * np.vstack([early.mean(0), hits.mean(0), hits[shown]])
    rows = [
        [name, str(members.sum()), *(f'{value:.1f}' for value in columns[:, members].mean(1))]
        for name, members in groups.items()
    ]
    levels = [f'at tIoU {level:g}' for level in curve.thresholds[shown]]
    return Table(title, [kind, 'segments', 'AR@N', f'AR@{curve.budget}', *levels], rows)


def _confusions(truth: SegmentSet, found: SegmentSet) -> Table:
    """Of the best detection that overlaps each true segment by 0.5 or more."""
    counts: Counter[tuple[str, str]] = Counter()
    for name in truth.videos.keys() & found.videos.keys() if found.classes else ():
        ranked = found.videos[name].best_first()
        for start, end, label in truth.named(name):
            near = segment_iou(ranked.times, np.array([start, end])) >= 0.5
            for seen in (found.classes[each] for each in np.asarray(ranked.labels)[near][:1]):
                counts[label, seen] += seen.casefold() != label.casefold()
    worst = sorted((+counts).items(), key=lambda item: (-item[1], item[0]))[:_TOP_CONFUSIONS]
    rows = [[*pair, str(count)] for pair, count in worst]
    return Table('The commonest confusions', ['true class', 'taken for', 'segments'], rows, 2)


def _timeline(name: str, truth: SegmentSet, found: SegmentSet) -> dict[str, Any]:
    """Bars for the true segments, and for a few more than as many proposals."""
    actions = truth.videos[name].take(slice(_DRAWN_TRUTHS))
    best = found.videos.get(name, VideoSegments(np.empty((0, 2)))).best_first()
    best = best.take(slice(min(len(actions) + 2, _DRAWN_PROPOSALS)))
    duration = max(actions.duration or 0, actions.times.max(), best.times.max(initial=1e-3))
    return {
        'duration': duration,
        'truth': _lanes(actions, truth.classes, duration),
        'found': _lanes(best, found.classes, duration),
    }


def _lanes(segments: VideoSegments, classes: list[str], duration: float) -> list[list[dict]]:
    """Each segment goes into the first lane that has room for it."""
    lanes: list[list[dict]] = []
    for index, (start, end) in enumerate(100 * segments.times.clip(0) / duration):
        words = [classes[segments.labels[index]]] if segments.labels is not None else []
        words += [f'{segments.scores[index]:.2f}'] if segments.scores is not None else []
        free = (own for own in lanes if all(end <= b['start'] or b['end'] <= start for b in own))
        if (lane := next(free, None)) is None:
            lanes.append(lane := [])
        lane.append(dict(start=start, end=end, text=' '.join(words), times=segments.times[index]))
    return lanes
