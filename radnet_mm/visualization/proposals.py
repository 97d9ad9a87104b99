"""Pictures of temporal proposals: a video's timeline, and recall against their number."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from radnet_mm.evaluation.functional.segment_scores import RecallCurve, describe_grid
from radnet_mm.files import path_inside
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.visualization.figures import save_figure

_DRAWN = 30


def plot_timeline(
    name: str,
    proposals: VideoSegments,
    folder: Path,
    truth: VideoSegments | None = None,
    classes: Sequence[str] = (),
) -> None:
    """Draw the best proposals as bars over grey bands of truth, into `folder/NAME.png`."""
    best = proposals.best_first().take(slice(_DRAWN))
    scores = np.ones(len(best)) if best.scores is None else best.scores
    figure = Figure(figsize=(10, 1.4 + 0.2 * len(best)), layout='constrained')
    axes = figure.subplots()
    for start, end in () if truth is None else truth.times:
        axes.axvspan(start, end, facecolor='0.88', edgecolor='0.6', linewidth=0.5, zorder=0)
    starts, ends = best.times.T
    colours = 'C0' if best.labels is None else [f'C{label % 10}' for label in best.labels]
    axes.barh(range(len(best)), ends - starts, left=starts, height=0.7, color=colours)
    names = [''] * len(best) if best.labels is None else [classes[each] for each in best.labels]
    texts = [f'{label} {score:.2f}' for label, score in zip(names, scores)]
    axes.set_yticks(range(len(best)), texts, fontsize=8, parse_math=False)
    axes.set(xlabel='Seconds', ylabel='Score', xlim=(0, proposals.duration))
    axes.set_ylim(max(len(best), 1) - 0.5, -0.5)
    axes.set_title(f'{name}: the best {len(best)} of {len(proposals)}', parse_math=False)
    save_figure(figure, path_inside(folder, name, '.png'))


def plot_recall(curves: Mapping[str, RecallCurve], path: str | Path) -> None:
    """Draw each model's average recall, and its recall at tIoU 0.5."""
    save_figure(recall_figure(curves), path)


def recall_figure(curves: Mapping[str, RecallCurve]) -> Figure:
    figure = Figure(figsize=(10, 4), layout='constrained')
    average, lenient = figure.subplots(1, 2, sharey=True)
    lines = []
    for curve in curves.values():
        lines += average.plot(curve.counts, curve.recall.mean(axis=0))
        lenient.plot(curve.counts, curve.recall[0])
    average.set(title=f'Mean over {describe_grid(curve.thresholds)}', ylabel='Recall (%)')
    lenient.set(title=f'At tIoU {curve.thresholds[0]:g}', ylim=(0, 100))
    for axes in (average, lenient):
        axes.set(xlabel='Average number of proposals for each video', xlim=(0, curve.budget))
        axes.grid(alpha=0.3)
    names = [f'{name} (AUC {curve.metrics["AUC"]:.1f})' for name, curve in curves.items()]
    for text in average.legend(lines, names, loc='lower right').get_texts():
        text.set_parse_math(False)
    return figure
