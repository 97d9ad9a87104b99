"""Finds people with a pretrained image detector, on some of the frames."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.frozen import fetch
from radnet_mm.geometry.linking import ActorLinkSettings
from radnet_mm.geometry.linking.windows import WINDOW_FRAMES
from radnet_mm.models.backbones.frozen_network import FrozenNetwork
from radnet_mm.models.finder import TubeFinder
from radnet_mm.models.people.given_boxes import GivenBoxes
from radnet_mm.models.people.looking import LookSettings
from radnet_mm.models.people.pipeline import PeoplePipeline
from radnet_mm.models.people.watching import check_findable, watch
from radnet_mm.models.pipeline import Tubelets
from radnet_mm.models.stages import FittedClassifier
from radnet_mm.registry import MODELS
from radnet_mm.video.timing import ASSUMED_FPS


@MODELS.register_module()
class PersonFinder(TubeFinder):
    """Follows people, and leaves their actions to a classifier among its stages.

    With no classifier its one class is `person`. A video that comes with boxes needs no detector.

    Args:
        detector: Config of a `TransformersDetector` or an `MMDetDetector`.
        looks_per_second: The frames that it sees. The linker fills in the rest.
        look: Fields of `LookSettings`.
        change_cost: See `ActionTimeline`.
        margin: Each side of a reported box moves out by these fractions of its width and height,
            to suit labels that are drawn loosely.
        watched_frames: So many training frames show a `FittedClassifier` the people who do not act.
        linker: Config of the `ActorLinker`.
    """

    span = 1
    chunk_frames = 1

    def __init__(
        self,
        detector: dict | None = None,
        looks_per_second: float = 4.7,
        look: dict | None = None,
        change_cost: float = 2.0,
        margin: Sequence[float] = (0, 0),
        watched_frames: int = 4000,
        linker: dict | None = None,
    ) -> None:
        super().__init__()
        if not looks_per_second > 0:
            raise InputError(f'model.looks_per_second is above 0, not {looks_per_second}')
        if np.shape(margin) != (2,) or min(margin) <= -0.5:
            raise InputError(f'model.margin is two fractions above -0.5, not {margin}')
        self.detector: Any = MODELS.build(detector) if detector else None
        self.looks_per_second, self.change_cost = looks_per_second, change_cost
        self.margin, self.watched_frames = margin, watched_frames
        self.look = LookSettings(**(look or {}))
        self.set_linker({'type': 'radnet_mm.ActorLinker', **(linker or {})})
        if not isinstance(self.linker, ActorLinkSettings):
            raise InputError('A PersonFinder skips frames, so its model.linker is an ActorLinker')

    @property
    def classifier(self) -> Any:
        """The stage that names actions, if there is one."""
        stages = self._modules.get('stages')
        naming = (
            [each for each in stages.values() if hasattr(each, 'num_classes')] if stages else []
        )
        return naming[-1] if naming and stages.enabled else None

    @property
    def num_classes(self) -> int:  # type: ignore[override]
        return self.classifier.num_classes if self.classifier else 1

    @property
    def classes(self) -> list[str] | None:
        """Their names, if the model itself knows them."""
        return getattr(self.classifier, 'classes', None) if self.classifier else ['person']

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'predict') -> Any:
        if mode != 'predict':
            raise InputError("A PersonFinder takes no training steps; set train_cfg.type='FitLoop'")
        return self.predict(inputs, data_samples)

    def init_weights(self) -> None:
        self.load_networks()
        for stage in self.stages.values():
            if hasattr(stage, 'init_weights'):
                stage.init_weights()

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

    def facts_of(self, stream: Any, sample: Any) -> dict[str, Any]:
        if (persons := sample.get('persons')) is None:
            return {}
        is_whole = stream.video is stream.source
        numbers = np.arange(stream.video.num_frames) if is_whole else stream.video.numbers
        return {'given': GivenBoxes(persons, stream.source, numbers)}

    def stream(
        self, width: int, height: int, fps: float | None = None, **facts: Any
    ) -> PeoplePipeline:
        self.load_networks(detector='given' not in facts)
        return PeoplePipeline(self, width, height, fps, **facts)

    def start(self, width: int, height: int, detections: bool, **facts: Any) -> Any:
        if facts.get('given'):
            return facts['given']
        if self.detector is None:
            raise InputError('This model has no detector, so give it boxes, as with --boxes')
        return _Looks(self, facts.get('fps') or ASSUMED_FPS)


class _Looks:
    """A `FinderStream` that looks at evenly spread frames, and at both ends of the video.

    The last frame of each of the linker's windows is among them, so that no box is a guess.
    """

    def __init__(self, model: PersonFinder, fps: float) -> None:
        self._model = model
        self._looks = min(
            max(round(model.looks_per_second * WINDOW_FRAMES / fps), 1), WINDOW_FRAMES
        )
        self._held: np.ndarray | None = None  # The newest frame, which may be the last.
        self._number = self._last_look = 0

    def push(self, inputs: np.ndarray) -> list[Tubelets]:
        found = []
        for frame in inputs:
            if self._held is not None:
                found.append(self._pass_on(self._held, is_last=False))
            self._held = frame
        return found

    def finish(self) -> list[Tubelets]:
        return [] if self._held is None else [self._pass_on(self._held, is_last=True)]

    def detections(self) -> None:
        """The tubes' boxes stand in."""

    def _pass_on(self, frame: np.ndarray, is_last: bool) -> Tubelets:
        number, rows = self._number, np.empty((0, 5), np.float32)
        is_due = not number or (number + 1) * self._looks % WINDOW_FRAMES < self._looks
        is_far = 2 * (number - self._last_look) * self._looks > WINDOW_FRAMES or not self._last_look
        if is_due or (is_last and is_far):
            rows, self._last_look = self._model.look.people_in(frame, self._model.detector), number
        self._number += 1
        return Tubelets(rows[None, :, None, :4], rows[None, :, 4:], np.array([len(rows)]))
