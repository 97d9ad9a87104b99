"""Turning proposals into temporal detections with any MMAction2 recogniser."""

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
from radnet_mm.models.backbones.video_recognizer import FRAME_FOLDER_FPS, VideoRecognizer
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
            self._recognizer = VideoRecognizer(without_pretrained(model), pipeline)
        self._recognizer.load(checkpoint)
        self._recognizer.model.to(checked_device(device))  # Only its own `to` moves its inputs too.

    def __call__(
        self, video: VideoSource, proposals: VideoSegments, fps: float = FRAME_FOLDER_FPS
    ) -> VideoSegments:
        """Give each proposal its likeliest class, and multiply its score by that probability.

        `fps` serves a frame folder, which has no rate of its own.
        """
        probabilities = np.array(
            [self.classify(video, start, end, video.fps or fps) for start, end in proposals.times]
        ).reshape(-1, len(self.classes))
        scores = probabilities.max(axis=1) * (1 if proposals.scores is None else proposals.scores)
        labels = probabilities.argmax(axis=1)
        return VideoSegments(proposals.times, scores, labels, proposals.duration).best_first()

    def classify(self, video: VideoSource, start: float, end: float, fps: float) -> np.ndarray:
        """The (C,) class probabilities of the part from `start` to `end` seconds."""
        first = min(max(round(start * fps), 0), video.num_frames - 1)
        count = max(min(round(end * fps), video.num_frames) - first, 1)
        part = VideoPart(video, first, first + count)
        part.fps = fps
        return self._recognizer.probabilities(part)
