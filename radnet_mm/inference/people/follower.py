"""Looks for people on some of the frames, and leaves their actions to the stages."""

from collections.abc import Sequence
from inspect import get_annotations
from typing import Any

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.geometry.linking.windows import WINDOW_FRAMES
from radnet_mm.inference.finder import Finder
from radnet_mm.inference.people.given_boxes import GivenBoxes
from radnet_mm.inference.people.looking import LookSettings
from radnet_mm.inference.people.pipeline import PeoplePipeline
from radnet_mm.inference.pipeline import Tubelets
from radnet_mm.video.timing import ASSUMED_FPS


class PeopleFollower(Finder):
    """A `PersonFinder` at test time. `detector` turns images into their people, or is None."""

    span = 1

    detector: Any
    looks_per_second: float
    look: LookSettings
    change_cost: float
    margin: Sequence[float]
    room: Sequence[float]
    glimpse_seconds: float

    @staticmethod
    def settings() -> dict[str, Any]:
        """The type of each setting above, by name."""
        return {
            key: hint for key, hint in get_annotations(PeopleFollower).items() if hint is not Any
        }

    @property
    def chunk_frames(self) -> int:
        """These are whole frames, so few. Beside a GPU, the next are decoded during a look."""
        return 1 if self.on_cpu else 8

    @property
    def classifier(self) -> Any:
        """The stage that names actions, if there is one."""
        stages = getattr(self, 'stages', None)
        naming = (
            [each for each in stages.values() if hasattr(each, 'num_classes')] if stages else []
        )
        return naming[-1] if naming and self.stages.enabled else None

    @property
    def num_classes(self) -> int:  # type: ignore[override]
        return self.classifier.num_classes if self.classifier else 1

    @property
    def classes(self) -> list[str] | None:
        """Their names, if the model itself knows them."""
        return getattr(self.classifier, 'classes', None) if self.classifier else ['person']

    def load_networks(self, detector: bool = True) -> None:
        """Make the networks ready. The `detector` may not be needed."""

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

    def __init__(self, model: PeopleFollower, fps: float) -> None:
        self._model = model
        self._looks = min(
            max(round(model.looks_per_second * WINDOW_FRAMES / fps), 1), WINDOW_FRAMES
        )
        self._held: np.ndarray | None = None  # The newest frame, which may be the last.
        self._number = self._last_look = 0
        self._seen: np.ndarray | None = None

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
            rows = self._model.look.people_in(frame, self._model.detector, self._seen)
            self._seen, self._last_look = rows, number
        self._number += 1
        return Tubelets(rows[None, :, None, :4], rows[None, :, 4:], np.array([len(rows)]))
