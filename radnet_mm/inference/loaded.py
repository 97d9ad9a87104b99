"""A model as the inferencer holds it, wherever it came from."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from radnet_mm.inference.finder import Finder


class LoadedModel(NamedTuple):
    """A finder, with what its checkpoint or its exported folder says of it.

    Attributes:
        pipeline: Turns a `video` and a `model_fps` into a test sample, as `StreamVideo` does.
        fps: The rate of the training videos.
        threshold: The fitted score from which tubes are shown.
    """

    finder: Finder
    pipeline: Callable[[dict], dict]
    classes: list[str]
    fps: float | None
    threshold: float | None


def dotted(options: Mapping[str, Any], prefix: str = '') -> dict[str, Any]:
    """Spell `{'a': {'b': 1}}` as `{'a.b': 1}`."""
    flat: dict[str, Any] = {}
    for key, value in options.items():
        name = f'{prefix}{key}'
        flat |= dotted(value, f'{name}.') if isinstance(value, Mapping) else {name: value}
    return flat
