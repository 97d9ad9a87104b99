"""Plots of camera-motion ranks."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from radnet_mm.motion.rank import CameraMotion
from radnet_mm.visualization.figures import save_figure

_BINS = 30


def plot_rank_histogram(ranks: Mapping[str, Sequence[float]], path: Path) -> None:
    """Plot the ranks of several data sets on common bins, each as shares of its own videos."""
    figure = Figure(figsize=(7, 4), layout='constrained')
    axes = figure.subplots()
    highest = max(max(values) for values in ranks.values())
    bins = np.linspace(0, highest or 1, _BINS + 1).tolist()
    for name, values in ranks.items():
        shares = np.full(len(values), 100 / len(values))
        axes.hist(values, bins, weights=shares, alpha=0.6, label=f'{len(values)} videos of {name}')
    for text in axes.legend().get_texts():
        text.set_parse_math(False)
    axes.set(xlabel='Camera-motion rank (pixels)', ylabel='Videos (%)')
    save_figure(figure, path)


def plot_flow_curve(name: str, motion: CameraMotion, times: np.ndarray | None, path: Path) -> None:
    """Plot one video's background flow over its (T + 1,) `times` in seconds, or else its frames."""
    figure = Figure(figsize=(7, 3), layout='constrained')
    axes = figure.subplots()
    axes.plot(
        np.arange(len(motion.flow)) if times is None else times[:-2], motion.flow, linewidth=1
    )
    axes.set(
        xlabel='Frame' if times is None else 'Seconds', ylabel='Mean flow (pixels)', ylim=(0, None)
    )
    axes.set_title(f'{name}: rank {motion.rank:.2f}', parse_math=False)
    save_figure(figure, path)
