"""Names an actor's action by comparing its clip with phrases."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.inference.stages.actor_view import actor_view, boxes_in_world
from radnet_mm.inference.stages.features import softmax, trend
from radnet_mm.inference.stages.stage import Network, StageLogic
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource
from radnet_mm.video.timing import ASSUMED_FPS

_NONE_BONUS = 0.5
# Someone who travels, rises or sinks is less likely to be idle.
_MOVING_PENALTY = 2.0
_USUAL_TRAVEL = 0.3


class SeenClip(NamedTuple):
    """What X-CLIP makes of one clip."""

    frames: np.ndarray  # (T, C) each frame's class token
    video: np.ndarray  # (D,) of length 1
    logits: np.ndarray  # (N,) of the classes, and then of the phrases that mean "none"


class Naming(StageLogic):
    """A `TextClassifier` at test time.

    Attributes:
        clip_shape: The frames of a clip, and their side in pixels.
        affinities: (N, 4) what each phrase gains from the actor's `movement_of`.
        compare: From (B, T, H, W, 3) RGB clips to the fields of `SeenClip` for each.
    """

    classes: Sequence[str] | None
    num_classes: int
    context: float
    max_frames: int
    background: float
    clip_shape: tuple[int, int]
    affinities: np.ndarray
    compare: Network

    def forward(self, frames: VideoSource, actor: Actor) -> Actor:
        weight = actor.scores.sum() * actor.prominence**self.background
        return actor._replace(scores=weight * self.probabilities(frames, actor.tube))

    def probabilities(self, video: VideoSource, tube: Tube | None = None) -> np.ndarray:
        """(classes,) for one clip: a tube, or else the whole picture. "None" has the rest."""
        movement = None if tube is None else movement_of(video, tube)
        return softmax(self.logits(self.encode(video, tube), movement))[:-1]

    def encode(self, video: VideoSource, tube: Tube | None = None) -> SeenClip:
        """The features of one clip, from evenly spread frames."""
        view = video if tube is None else actor_view(video, tube, self.context)
        count, side = self.clip_shape
        images = view.read(((np.arange(count) + 0.5) * view.num_frames / count).astype(int))
        method = cv2.INTER_AREA if view.height > side else cv2.INTER_CUBIC
        clip = np.stack([cv2.resize(each, (side, side), interpolation=method) for each in images])
        return SeenClip(*(each[0] for each in self.compare(clip[None])))

    def logits(self, clip: SeenClip, movement: np.ndarray | None = None) -> np.ndarray:
        """(classes + 1,) of one clip and its actor's `movement_of`, with "none" last."""
        logits = clip.logits if movement is None else clip.logits + self.affinities @ movement
        named, unnamed = logits[: self.num_classes], logits[self.num_classes :]
        moving = 0 if movement is None else max(movement[0] + _USUAL_TRAVEL, abs(movement[2]))
        idle = np.logaddexp.reduce(unnamed) + _NONE_BONUS - _MOVING_PENALTY * moving
        return np.append(named, idle).astype(np.float32)


def movement_of(video: VideoSource, tube: Tube) -> np.ndarray:
    """(4,) how much an actor travels, rises, straightens and hurries, each from -1 to 1."""
    left, top, right, bottom = boxes_in_world(video, tube).T.astype(float)
    size = max(np.sqrt(((right - left) * (bottom - top)).mean()), 1)
    seconds = max(len(top) / (video.fps or ASSUMED_FPS), 0.5)
    courses = np.stack([(left + right) / 2, top, bottom - top], 1)
    across, down, taller = 2 * trend(courses) / size / seconds
    travel, rise, stretch, hurry = np.tanh(
        [2 * abs(across), -3 * down, 3 * taller, abs(across) / 1.5]
    )
    return np.array([travel - _USUAL_TRAVEL, rise, (rise + stretch) / 2, hurry - 0.1])
