"""What a stage needs at test time, and the list of them."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource


class Network(Protocol):
    """A function from one array to an array, or to a tuple of them."""

    def __call__(self, inputs: np.ndarray, /) -> Any: ...


class StageLogic:
    """A stage without its networks and its fitting.

    A subclass annotates all that it reads of itself: settings, arrays and each `Network`. The
    registered stage inherits from it and supplies them, and an export stores just those.
    """

    def forward(self, frames: VideoSource, actor: Actor) -> Actor:
        raise NotImplementedError

    def __call__(self, frames: VideoSource, actor: Actor) -> Actor:
        return self.forward(frames, actor)


class StageList:
    """Runs the stages that `values` gives. See `Stages` for the settings."""

    actor_iou: float
    min_presence: float
    enabled: bool
    values: Callable

    def forward(self, frames: VideoSource, actor: Actor) -> Actor:
        if actor.scores.sum() >= self.min_presence:
            for stage in self.values():
                actor = stage(frames, actor)
        return actor


def equal_parts(tube: Tube, num_frames: int, max_frames: int) -> Iterator[Tube]:
    """A tube, as far as its video's `num_frames` go, in equal parts of at most `max_frames`."""
    length = min(tube.end, num_frames) - tube.start
    count = max(math.ceil(length / max_frames), 0)
    for first, last in pairwise(np.linspace(0, length, count + 1).round().astype(int).tolist()):
        yield Tube(tube.label, tube.start + first, tube.boxes[first:last])
