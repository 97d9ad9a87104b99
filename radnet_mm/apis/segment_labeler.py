"""Turning proposals into temporal detections with any MMAction2 recogniser."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from radnet_mm.engine.checkpoint import without_pretrained
from radnet_mm.engine.config import (
    load_config,
    recognizer_parts,
    reporting_mistakes,
    resolve_references,
)
from radnet_mm.errors import InputError
from radnet_mm.hardware import checked_device
from radnet_mm.models.backbones import ClipEncoder
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import VideoSource
from radnet_mm.video.part import VideoPart


class SegmentLabeler:
    """Shows each segment to a recogniser as a video of its own, through its test pipeline.

    Args:
        config, checkpoint: The recogniser's.
        classes: Its class names, in order.
    """

    def __init__(
        self, config: str | Path, checkpoint: str, classes: Sequence[str], device: str | None = None
    ) -> None:
        model, pipeline = recognizer_parts(resolve_references(load_config(config)))
        if 'cls_head' not in model or model['cls_head'].get('num_classes') != len(classes):
            raise InputError(f'{config}: its head does not have the {len(classes)} classes named')
        self.classes = list(classes)
        with reporting_mistakes(config):
            self._encoder = ClipEncoder(without_pretrained(model), pipeline=pipeline)
        self._encoder.load(checkpoint)
        self._encoder.recognizer.to(checked_device(device))  # Only its own `to` moves inputs too.

    def __call__(
        self, video: VideoSource, proposals: VideoSegments, fps: float | None = None
    ) -> VideoSegments:
        """Give each proposal its likeliest class, and multiply its score by that probability.

        `fps` serves a frame folder, which has no rate of its own.
        """
        if video.fps is None:
            video = copy.copy(video)
            video.fps = fps
        probabilities = np.array([self.classify(video, *times) for times in proposals.times])
        probabilities = probabilities.reshape(-1, len(self.classes))
        scores = probabilities.max(axis=1) * (1 if proposals.scores is None else proposals.scores)
        labels = probabilities.argmax(axis=1)
        return VideoSegments(proposals.times, scores, labels, proposals.duration).best_first()

    def classify(self, video: VideoSource, start: float, end: float) -> np.ndarray:
        """The (C,) class probabilities of the part from `start` to `end` seconds."""
        return self._encoder.probabilities(VideoPart.between(video, start, end))
