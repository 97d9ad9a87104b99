"""Saving Matplotlib figures."""

from pathlib import Path

from matplotlib.figure import Figure

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output

_SUFFIXES = ('.png', '.jpg', '.jpeg', '.svg', '.pdf')


def save_figure(figure: Figure, path: str | Path) -> None:
    """Save in the format that the extension names."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f'{path}: a plot must end in one of {", ".join(_SUFFIXES)}')
    with atomic_output(path) as partial:
        figure.savefig(partial, dpi=120)
