"""Turning proposals into temporal detections, by naming each one's action."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import DefaultScope

from radnet_mm.engine.checkpoint import load_model, without_pretrained
from radnet_mm.engine.config import (
    load_config,
    recognizer_parts,
    reporting_mistakes,
    resolve_references,
)
from radnet_mm.engine.config.people import people_config
from radnet_mm.errors import InputError
from radnet_mm.geometry.linking.timeline import clip_frames
from radnet_mm.hardware import checked_device
from radnet_mm.models.backbones import ClipEncoder
from radnet_mm.models.stages import FittedClassifier, TextClassifier
from radnet_mm.registry import MODELS, SCOPE
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import VideoSource
from radnet_mm.video.part import VideoPart

_CLIPS_A_SEGMENT = 3


class Labeler:
    """Names segments. A subclass has `classes`, and judges one segment in `classify`."""

    classes: list[str]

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
        raise NotImplementedError


class SegmentLabeler(Labeler):
    """Shows each segment to an MMAction2 recogniser as a video, through its test pipeline.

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

    def classify(self, video: VideoSource, start: float, end: float) -> np.ndarray:
        return self._encoder.probabilities(VideoPart.between(video, start, end))


class ActionLabeler(Labeler):
    """Shows a few whole-picture clips of each segment to one of `detect`'s classifiers.

    Example:
        >>> labeler = ActionLabeler.from_phrases(['diving', 'surfing'])
        >>> labeler(open_video('match.mp4'), proposals).labels
        array([0, 0, 1])
    """

    def __init__(self, classifier: TextClassifier) -> None:
        self.classifier, self.classes = classifier, list(classifier.classes or ())
        classifier.model.network  # noqa: B018  A fault in its files is not blamed on each video.

    @classmethod
    def from_phrases(cls, actions: Sequence[str], device: str | None = None) -> 'ActionLabeler':
        """With the `TextClassifier`."""
        with DefaultScope.overwrite_default_scope(SCOPE):
            classifier = MODELS.build(people_config(actions).model.stages.classifier)
        return cls(classifier.to(checked_device(device)))

    @classmethod
    def from_checkpoint(cls, source: str | Path, device: str | None = None) -> 'ActionLabeler':
        """With the `FittedClassifier` of a proposal model, or of a model that finds people."""
        classifier: Any = getattr(load_model(source, checked_device(device))[0], 'classifier', None)
        if not isinstance(classifier, FittedClassifier):
            raise InputError(
                f'{source} has no fitted classifier. Give the actions in words, as in '
                '--actions diving "riding a bike".'
            )
        return cls(classifier)

    def classify(self, video: VideoSource, start: float, end: float) -> np.ndarray:
        part = VideoPart.between(video, start, end)
        length = min(clip_frames(self.classifier.max_frames, video.fps), part.num_frames)
        count = min(round(part.num_frames / length), _CLIPS_A_SEGMENT)
        centres = (np.arange(count) + 0.5) * part.num_frames / count
        firsts = (centres - length / 2).clip(0, part.num_frames - length).astype(int).tolist()
        clips = (VideoPart(part, first, first + length) for first in firsts)
        return np.mean([self.classifier.probabilities(clip) for clip in clips], 0)
