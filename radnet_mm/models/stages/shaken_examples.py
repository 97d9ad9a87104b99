"""Training tubes as a stage will meet them: under shake and blur, with a measured camera."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radnet_mm.models.stages.stage import Example
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.motion.measuring import path_over
from radnet_mm.motion.shake import ShakenVideo, in_view
from radnet_mm.video.part import VideoPart

_STRENGTHS = (0.25, 1.25)


def some_shaken(examples: Sequence[Example], fraction: float) -> list[Example]:
    """Film an evenly spread `fraction` of the examples with a shaking camera, always alike."""
    rng, shaken = np.random.default_rng(0), list(examples)
    so_far = np.floor(np.arange(len(examples) + 1) * fraction)
    for index in np.flatnonzero(np.diff(so_far)).tolist():
        steady, tube = examples[index]
        video = ShakenVideo(steady, rng.uniform(*_STRENGTHS), seed=index)
        boxes = video.shake.boxes(tube.boxes, np.arange(tube.start, tube.end))
        if in_view(boxes).all():
            shaken[index] = video, replace(tube, boxes=boxes)
    return shaken


def with_camera(example: Example, estimator: EstimatorSettings | None) -> Example:
    """The example's frames as a video of their own, whose `camera` is known."""
    video, tube = example
    if not estimator:
        return example
    part = VideoPart(video, tube.start, tube.end)
    part.camera = path_over(video, np.arange(tube.start, tube.end), estimator)
    return part, replace(tube, start=0)
