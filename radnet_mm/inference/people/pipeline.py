"""The pipeline behind a finder that knows no actions."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from radnet_mm.geometry.actors import Actor, with_prominence
from radnet_mm.geometry.linking.timeline import ActionTimeline, clip_frames
from radnet_mm.geometry.linking.windows import Window
from radnet_mm.inference.people.given_boxes import GivenBoxes
from radnet_mm.inference.pipeline import TubePipeline
from radnet_mm.structures import Tube
from radnet_mm.video.timing import ASSUMED_FPS


class PeoplePipeline(TubePipeline):
    """A `TubePipeline` whose classifier judges overlapping clips, after the other stages."""

    _finder: Any
    _model: Any

    def __init__(
        self, model: Any, width: int, height: int, fps: float | None, **facts: Any
    ) -> None:
        super().__init__(model, width, height, fps, **facts)
        self._classifier = model.classifier
        if self._classifier:
            length = clip_frames(self._classifier.max_frames, fps)
            self._joiner = ActionTimeline(model.linker, length, model.change_cost, self.camera)

    def judge(self, apply: Callable[[Callable, Actor], Actor], clip: Actor) -> np.ndarray:
        """The scores of one clip. `apply` shows it to a stage."""
        if self.is_worth_judging(clip):
            return apply(self._classifier, clip).scores
        return np.zeros(self._classifier.num_classes)

    def is_worth_judging(self, clip: Actor) -> bool:
        power = getattr(self._classifier, 'background', 0)
        return bool(clip.scores.sum() * clip.prominence**power >= self._model.stages.min_presence)

    def _linking(self) -> tuple[Any, int]:
        # Trimming is for actions. Whoever is followed is there.
        settings = replace(self._model.linker, trim=False)
        is_given = isinstance(self._finder, GivenBoxes)
        return self._finder.linker(settings, self._fps) if is_given else settings, 1

    def _after_stages(self, window: Window) -> list[Tube]:
        if not self._classifier:
            return super()._after_stages(window)
        apply, stages = self._on_held_frames(window.end), self._model.stages
        actors = [actor for actor in window.actors if actor.scores.sum() >= stages.min_presence]
        for stage in stages.values():
            if stage is not self._classifier:
                actors = [apply(stage, actor) for actor in actors]
        window = window._replace(actors=with_prominence(actors))
        ended = self._joiner.push(window, partial(self.judge, apply))
        self._frames.drop_before(self._joiner.first_needed(window.end))
        return ended

    def _reported(self, tube: Tube) -> Tube:
        model, sides = self._model, tube.boxes[:, 2:] - tube.boxes[:, :2]
        margins = sides * model.margin
        if not isinstance(self._finder, GivenBoxes):
            room = model.room[0] * sides.max(1, keepdims=True)
            margins += room.clip(max=model.room[1] * min(self._size))
            if model.glimpse_seconds:
                glimpses = len(sides) / (self._fps or ASSUMED_FPS) / model.glimpse_seconds
                tube = replace(tube, score=(tube.score or 0) * (1 - math.exp(-glimpses) / 2))
        if not margins.any():
            return tube
        boxes = (tube.boxes + np.hstack([-margins, margins])).clip(0, self._size * 2)
        return replace(tube, boxes=boxes.astype(np.float32))
