"""Choosing the inputs of a batch."""

import logging
from collections.abc import Sequence
from pathlib import Path

from radnet_mm.errors import InputError, some_names
from radnet_mm.formats import read_tubes
from radnet_mm.formats.features import Features, find_features, is_feature_file
from radnet_mm.structures import TubeSet
from radnet_mm.video import find_videos

logger = logging.getLogger(__name__)


def select_videos(
    inputs: Sequence[Path], ann_file: Path | None = None, split: str | None = None
) -> tuple[dict[str, Path], TubeSet | None]:
    """The videos by name, and the annotations. An annotated video has the annotations' name."""
    if ann_file is None:
        if split:
            raise InputError('--split needs --annotations')
        return find_videos(inputs), None
    annotations = read_tubes(ann_file)
    paths = find_videos(inputs, known=annotations.videos)
    if not any(name in annotations.videos for name in paths):
        raise InputError(
            f'{ann_file} has none of these videos. It names '
            f'{some_names(list(annotations.videos))}; the videos are {some_names(list(paths))}.'
        )
    if split is None:
        if unknown := [name for name in paths if name not in annotations.videos]:
            logger.warning('Not in %s: %s', ann_file, some_names(unknown))
        return paths, annotations
    if split not in annotations.splits:
        raise InputError(f'{ann_file}: has no split {split!r}, only {list(annotations.splits)}')
    names = annotations.splits[split]
    if absent := [name for name in names if name not in paths]:
        if len(absent) == len(names):
            raise InputError(f'None of these videos is in split {split!r}')
        logger.warning('In %s but not found: %s', split, some_names(absent))
    return {name: paths[name] for name in names if name in paths}, annotations


def select_videos_or_features(
    inputs: Sequence[Path],
) -> tuple[dict[str, Path], dict[str, Features]]:
    """The inputs by name, and those that are features. A folder's videos win over its features."""
    sources: dict = {}
    for given in inputs:
        try:
            found: dict = find_features(given) if is_feature_file(given) else find_videos([given])
        except InputError:
            if not given.is_dir() or not (found := find_features(given)):
                raise
        if repeated := sources.keys() & found.keys():
            raise InputError(f'{given}: another input is also called {min(repeated)!r}')
        sources.update(found)
    features = {name: each for name, each in sources.items() if isinstance(each, Features)}
    return sources | {name: each.path for name, each in features.items()}, features
