"""Finds people with a pretrained image detector, on some of the frames."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.frozen import fetch
from radnet_mm.geometry.linking import ActorLinkSettings
from radnet_mm.inference.people.follower import PeopleFollower
from radnet_mm.inference.people.looking import LookSettings
from radnet_mm.models.backbones.frozen_network import FrozenNetwork
from radnet_mm.models.finder import TubeFinder
from radnet_mm.models.people.watching import check_findable, watch
from radnet_mm.models.stages import FittedClassifier
from radnet_mm.registry import MODELS


@MODELS.register_module()
class PersonFinder(PeopleFollower, TubeFinder):
    """Follows people, and leaves their actions to a classifier among its stages.

    With no classifier its one class is `person`. A video that comes with boxes needs no detector.

    Args:
        detector: Config of a `TransformersDetector` or an `MMDetDetector`.
        looks_per_second: The frames that it sees. The linker fills in the rest.
        look: Fields of `LookSettings`.
        change_cost: See `ActionTimeline`.
        margin: Each side of a reported box moves out by these fractions of its width and height,
            to suit labels that are drawn loosely.
        room: Each side also moves out by the lesser of these fractions: of the box's longer side,
            and of the frame's shorter one. People draw boxes with some room, and detectors do not.
        glimpse_seconds: A tube that is much briefer scores half, and one much longer in full.
        watched_frames: So many training frames show a `FittedClassifier` the people who do not act.
        linker: Config of the `ActorLinker`.
    """

    def __init__(
        self,
        detector: dict | None = None,
        looks_per_second: float = 4.7,
        look: dict | None = None,
        change_cost: float = 2.0,
        margin: Sequence[float] = (0, 0),
        watched_frames: int = 4000,
        linker: dict | None = None,
        room: Sequence[float] = (0, 0),
        glimpse_seconds: float = 0,
    ) -> None:
        super().__init__()
        if not looks_per_second > 0:
            raise InputError(f'model.looks_per_second is above 0, not {looks_per_second}')
        if np.shape(margin) != (2,) or min(margin) <= -0.5:
            raise InputError(f'model.margin is two fractions above -0.5, not {margin}')
        if np.shape(room) != (2,) or min(*room, glimpse_seconds) < 0:
            raise InputError('model.room is two fractions, and like glimpse_seconds 0 or more')
        self.room, self.glimpse_seconds = room, glimpse_seconds
        self.detector: Any = MODELS.build(detector) if detector else None
        self.looks_per_second, self.change_cost = looks_per_second, change_cost
        self.margin, self.watched_frames = margin, watched_frames
        self.look = LookSettings(**(look or {}))
        self.set_linker({'type': 'radnet_mm.ActorLinker', **(linker or {})})
        if not isinstance(self.linker, ActorLinkSettings):
            raise InputError('A PersonFinder skips frames, so its model.linker is an ActorLinker')

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'predict') -> Any:
        if mode != 'predict':
            raise InputError("A PersonFinder takes no training steps; set train_cfg.type='FitLoop'")
        return self.predict(inputs, data_samples)

    def init_weights(self) -> None:
        self.load_networks()
        self.stages.init_weights()

    def load_networks(self, detector: bool = True) -> None:
        """Read the frozen networks now, so that one message names all that are missing."""
        modules = (self if detector else self.stages).modules()
        parts = [each for each in modules if isinstance(each, FrozenNetwork) and not each.is_loaded]
        fetch(*(part.source for part in parts))
        for part in parts:
            part.network  # noqa: B018

    def prepare_training(self, datasets: Sequence[Any]) -> None:
        videos = [pair for each in datasets for pair in each.annotated_videos()]
        if self.detector:
            check_findable(self, videos)
        for stage in self.stages.values():
            if isinstance(stage, FittedClassifier) and self.detector:
                stage.fit(videos, partial(watch, self, videos))
            else:
                stage.fit(videos)
