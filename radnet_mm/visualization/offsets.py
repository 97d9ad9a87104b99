"""Arrows for the alignment's offsets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from radnet_mm.visualization.figures import save_figure

_MOST_ARROWS_ACROSS = 13


def plot_offsets(
    frames: np.ndarray, rows: Mapping[str, Sequence[np.ndarray]], path: str | Path
) -> None:
    """Draw each named list of (H, W, 2) motions in pixels, to scale, over a clip (K, H, W, 3)."""
    height, width = frames.shape[1:3]
    both_ends = frames[[0, -1]].mean(0).astype(np.uint8)
    levels = max(map(len, rows.values()))
    figure = Figure((2.6 * levels, 2.6 * len(rows) * height / width), layout='constrained')
    grid = figure.subplots(len(rows), levels, squeeze=False)
    for line, (name, motions) in zip(grid, rows.items()):
        line[0].set_ylabel(name)
        for axes, motion in zip(line, motions):
            down, across = motion.shape[:2]
            every = slice(None, None, -(-max(down, across) // _MOST_ARROWS_ACROSS))
            x = (np.arange(across)[every] + 0.5) * width / across
            y = (np.arange(down)[every] + 0.5) * height / down
            arrows = np.moveaxis(motion[every, every], 2, 0)
            axes.imshow(both_ends, extent=(0, width, height, 0))
            axes.quiver(x, y, *arrows, color='yellow', angles='xy', scale_units='xy', scale=1)
            axes.set(xticks=[], yticks=[], title=f'{across} x {down}' if axes in grid[0] else '')
    save_figure(figure, path)
