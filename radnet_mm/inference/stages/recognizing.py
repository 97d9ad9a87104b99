"""Merges a video recogniser's opinion of each actor with the detector's."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.inference.stages.actor_view import actor_view, boxes_in_world
from radnet_mm.inference.stages.features import box_motion, linear, softmax
from radnet_mm.inference.stages.stage import StageLogic, equal_parts
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource

# Added to the detector's shares, so that a class which it dropped can still win.
_DOUBT = 0.02


class Recognizer(Protocol):
    """As `ClipEncoder`."""

    def features(self, video: VideoSource) -> tuple[np.ndarray, np.ndarray]: ...

    def probabilities(self, video: VideoSource) -> np.ndarray: ...


class Recognizing(StageLogic):
    """A `TubeRecognizer` at test time.

    Attributes:
        layer: The fitted classifier, as `linear` takes it, if there are no `labels`.
    """

    num_classes: int
    labels: Sequence[int] | None
    weight: float
    context: float
    max_frames: int
    recognizer: Recognizer
    layer: np.ndarray

    def forward(self, frames: VideoSource, actor: Actor) -> Actor:
        opinion = self.probabilities(frames, actor.tube)
        return Actor(actor.tube, self._merged(actor.scores, opinion))

    def probabilities(self, video: VideoSource, tube: Tube) -> np.ndarray:
        """The recogniser's (classes,) opinion of a tube: the mean over its parts."""
        parts = equal_parts(tube, video.num_frames, self.max_frames)
        return np.mean([self._judge(video, part) for part in parts], axis=0)

    def _merged(self, detected: np.ndarray, recognised: np.ndarray) -> np.ndarray:
        """The detector says whether someone acts. That sum is shared out by both opinions."""
        presence, theirs = detected.sum(), recognised.astype(float) + 1e-12
        shares = theirs**self.weight * (detected / presence + _DOUBT) ** (1 - self.weight)
        return np.minimum(presence * shares / shares.sum(), 1)

    def _judge(self, video: VideoSource, part: Tube) -> np.ndarray:
        if self.labels is not None:
            return self.recognizer.probabilities(actor_view(video, part, self.context))[
                list(self.labels)
            ]
        return softmax(linear(self.layer, self._features(video, part)))

    def _features(self, video: VideoSource, part: Tube) -> tuple[np.ndarray, ...]:
        view = actor_view(video, part, self.context)
        return *self.recognizer.features(view), box_motion(boxes_in_world(video, part))
