"""Names an actor's action by two fitted linear layers."""

from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.inference.stages.actor_view import boxes_in_world
from radnet_mm.inference.stages.body_motion import body_motion
from radnet_mm.inference.stages.features import box_motion, linear, softmax, trend
from radnet_mm.inference.stages.naming import Naming, movement_of
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource


class Evidence(NamedTuple):
    """What the classifier knows of one clip."""

    looks: np.ndarray  # The mean of the frames' tokens.
    meaning: np.ndarray  # The embedding that is compared with phrases.
    change: np.ndarray  # The trend of the frames' tokens.
    motion: np.ndarray  # Of the boxes.
    body: np.ndarray  # The `body_motion`, or empty.
    place: np.ndarray  # The actor's prominence, and how near the middle it is.
    text: np.ndarray  # (classes,) logits of the names.


class FittedNaming(Naming):
    """A `FittedClassifier` at test time. Its layers are as `linear` takes them."""

    action_layer: np.ndarray
    acting_layer: np.ndarray
    trust_in_text: float
    body_motion: bool

    def forward(self, frames: VideoSource, actor: Actor) -> Actor:
        scores = self.probabilities(frames, actor.tube, actor.prominence)
        return actor._replace(scores=actor.scores.sum() * scores)

    def probabilities(
        self, video: VideoSource, tube: Tube | None = None, prominence: float = 1.0
    ) -> np.ndarray:
        whole = np.tile([0.0, 0, video.width, video.height], (video.num_frames, 1))
        actor = Actor(tube or Tube(0, 0, whole), np.ones(1), prominence)
        return self.judge(self.evidence(video, actor))

    def judge(self, evidence: Evidence) -> np.ndarray:
        """(classes,) probabilities. "None" has the rest."""
        _, acting = softmax(linear(self.acting_layer, evidence[:6]))
        logits = linear(self.action_layer, evidence[:5]) + self.trust_in_text * evidence.text
        return acting * softmax(logits)

    def evidence(self, video: VideoSource, actor: Actor) -> Evidence:
        clip, size = self.encode(video, actor.tube), np.array([video.width, video.height])
        off_centre = np.abs(2 * actor.tube.boxes.reshape(-1, 2).mean(0) / size - 1).max()
        return Evidence(
            clip.frames.mean(0),
            clip.video,
            trend(clip.frames),
            box_motion(boxes_in_world(video, actor.tube)),
            body_motion(video, actor.tube) if self.body_motion else np.empty(0),
            np.array([actor.prominence, off_centre]),
            self.logits(clip, movement_of(video, actor.tube))[:-1],
        )
