"""Curves of what a training run logged."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from radnet_mm.errors import InputError

#: For each logged name, its value at each step.
Curves = dict[str, dict[int, float]]


def read_curves(log: str | Path) -> Curves:
    """Read MMEngine's scalars.json, or all under a work folder, where later runs take over."""
    files = sorted(Path(log).rglob('scalars.json')) if Path(log).is_dir() else [Path(log)]
    curves: Curves = defaultdict(dict)
    for file in files:
        for number, line in enumerate(file.read_bytes().splitlines(), start=1):
            try:
                values = json.loads(line)
                step = values.pop('step')
            except (ValueError, KeyError, TypeError, AttributeError):
                raise InputError(f'{file}, line {number}: not a line of scalars.json') from None
            for name, value in values.items():
                curves[name][step] = value
    if not curves:
        raise InputError(f"{log} holds no training log; give a run's work folder")
    return dict(curves)


def plot_curves(runs: Mapping[str, Curves], keys: Sequence[str]) -> Figure:
    """One plot for each key, with a line for each run."""
    figure = Figure((7, 3 * len(keys)), layout='constrained')
    for key, (axes,) in zip(keys, figure.subplots(len(keys), squeeze=False), strict=True):
        for name, curves in runs.items():
            if key not in curves:
                raise InputError(f'{name} logged no {key!r}; it has {", ".join(curves)}')
            axes.plot(*zip(*sorted(curves[key].items()), strict=True), '.-', label=name)
        axes.set(xlabel='step', ylabel=key)
        axes.legend()
    return figure
