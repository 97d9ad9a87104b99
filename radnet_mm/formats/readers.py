"""Picks the reader for a file."""

import logging
from dataclasses import replace
from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.formats.act import parse_act
from radnet_mm.formats.pyannot import parse_pyannot
from radnet_mm.formats.reading import PathLike, located, read_bytes
from radnet_mm.formats.safe_pickle import load_pickle
from radnet_mm.formats.tube_file import open_tube_file
from radnet_mm.structures import TubeSet

logger = logging.getLogger(__name__)


def read_tubes(path: PathLike) -> TubeSet:
    """Read a tube file, ACT's pickle or `pyannot.pkl`."""
    opened = open_tubes(path)
    return replace(opened, videos=dict(opened.videos))


def read_annotations(path: PathLike) -> TubeSet:
    """As `read_tubes`, for training. A model's results count from their threshold on."""
    tubes = read_tubes(path)
    if not tubes.has_scores:
        return tubes
    from radnet_mm.geometry.ignoring import as_labels  # It loads Numba.

    least = tubes.shown_from()
    logger.warning('%s is model-labelled: its tubes that score %g are the labels.', path, least)
    return as_labels(tubes, least)


def open_tubes(path: PathLike) -> TubeSet:
    """As `read_tubes`, but a tube file's videos are decoded on use."""
    suffix = Path(path).suffix.lower()
    if suffix in ('.xml', '.zip', '.txt', '.csv') or Path(path).is_dir():
        raise InputError(
            f'{path}: make a tube file of these labels first, with `radnet-mm convert`'
        )
    if suffix not in ('.pkl', '.pickle'):
        return open_tube_file(path)
    with located(path):
        content = load_pickle(read_bytes(path))
        if not isinstance(content, dict) or not content:
            raise InputError("this is neither ACT's pickle nor pyannot.pkl")
        return parse_act(content) if 'gttubes' in content else parse_pyannot(content)
