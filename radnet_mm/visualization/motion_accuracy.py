"""The plot of mAP by camera motion."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from radnet_mm.evaluation.functional.motion_bins import MotionBin
from radnet_mm.evaluation.functional.tube_tables import MOTION_METRICS, rank_range
from radnet_mm.visualization.figures import save_figure


def accuracy_by_motion(models: Mapping[str, Sequence[MotionBin]]) -> Figure:
    """A panel for each metric: a line for each model, over bars that count each bin's videos."""
    bins = next(iter(models.values()))
    places = range(len(bins))
    figure = Figure(figsize=(4 * len(MOTION_METRICS), 3.8), layout='constrained')
    for axes, metric in zip(figure.subplots(1, len(MOTION_METRICS)), MOTION_METRICS):
        counts = axes.twinx()
        counts.bar(places, [each.videos for each in bins], color='0.9')
        counts.set_ylabel('Videos (bars)', color='0.45')
        counts.set_ylim(0, 2.5 * max(each.videos for each in bins))
        counts.yaxis.set_major_locator(MaxNLocator(integer=True))
        counts.tick_params(colors='0.45')
        lines = [
            axes.plot(places, [each.metrics.get(metric, np.nan) for each in own], 'o-')[0]
            for own in models.values()
        ]
        axes.set(ylabel=f'{metric} (%)', xlabel='Camera-motion rank', ylim=(-3, 103), zorder=1)
        axes.patch.set_visible(False)
        axes.set_xticks(places, map(rank_range, bins), rotation=30, ha='right')
    legend = figure.legend(lines, list(models), loc='outside upper center', ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def plot_accuracy_by_motion(models: Mapping[str, Sequence[MotionBin]], path: str | Path) -> None:
    save_figure(accuracy_by_motion(models), path)
