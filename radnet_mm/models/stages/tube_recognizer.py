"""A second look at each detected actor, by a video recogniser."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from mmengine.dist import all_gather_object, get_dist_info
from torch import nn
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import Actor
from radnet_mm.hardware import autocast_for
from radnet_mm.models.backbones.clip_encoder import ClipEncoder, trend
from radnet_mm.models.stages.actor_view import actor_view, boxes_in_world
from radnet_mm.models.stages.linear_probe import fit_linear
from radnet_mm.models.stages.shaken_examples import some_shaken, with_camera
from radnet_mm.models.stages.stage import AnnotatedVideo, Example, Stage, equal_parts, examples_of
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.registry import MODELS
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource

# Of the backbone's mean, its trend, and the boxes' motion. Chosen by cross-validation.
_BLOCK_WEIGHTS = (1.0, 0.5, 0.5)
# Added to the detector's shares, so that a class which it dropped can still win.
_DOUBT = 0.02


@MODELS.register_module()
class TubeRecognizer(Stage):
    """Crops each actor's tube, has any MMAction2 recogniser judge it, and merges the scores.

    Args:
        num_classes, camera: Supplied by the finder.
        model, pipeline: As for `ClipEncoder`. It sees a crop as a video of its own.
        pretrained: A path, URL or `hf://` address with its weights. They are never trained.
        labels: For each class of the detector, its place in the output of the recogniser's head.
            With None, a linear classifier is fitted to the training tubes in place of the head.
        weight: The recogniser's exponent in the two opinions' geometric mean.
        context: A crop's side, in longer sides of the area that the actor covers.
        max_frames: A longer tube is judged in equal parts of at most this length.
        penalty: The classifier's L2 penalty.
        max_examples: It is fitted to this many parts at most, evenly spread.
        shaken: The fraction of those that get synthetic shake and blur.
    """

    def __init__(
        self,
        num_classes: int,
        model: dict,
        pipeline: Sequence[dict],
        pretrained: str | None = None,
        labels: Sequence[int] | None = None,
        weight: float = 0.7,
        context: float = 1.3,
        max_frames: int = 64,
        penalty: float = 0.02,
        max_examples: int = 5000,
        shaken: float = 0.0,
        camera: EstimatorSettings | None = None,
    ) -> None:
        super().__init__()
        if not (0 <= weight <= 1 and min(context, max_frames) >= 1):
            raise InputError(
                'TubeRecognizer: weight is from 0 to 1, and context and max_frames are 1 or more; '
                f'they are {weight}, {context} and {max_frames}'
            )
        self.num_classes, self.pretrained, self.labels = num_classes, pretrained, labels
        self.weight, self.context, self.max_frames = weight, context, max_frames
        self.penalty, self.max_examples = penalty, max_examples
        self.shaken, self.camera = shaken, camera
        if labels is None:
            model = {key: model[key] for key in model if key not in ('neck', 'cls_head')}
        else:
            known = range((model.get('cls_head') or {}).get('num_classes', 0))
            if len(labels) != num_classes or any(label not in known for label in labels):
                raise InputError(
                    f'model.recognizer.labels needs, for each of {num_classes} classes, one of the '
                    f"{len(known)} places in the recogniser's output; it is {list(labels)}"
                )
        self.recognizer = ClipEncoder(model, pipeline=pipeline)
        self._fit_settings = num_classes, pipeline, model.get('data_preprocessor'), context, penalty
        if labels is None:
            width = 2 * self.recognizer.feature_width + len(box_motion(np.ones((1, 4))))
            self.classifier = nn.Linear(width, num_classes).requires_grad_(False)

    def init_weights(self) -> None:
        if self.pretrained is not None:
            self.recognizer.load(self.pretrained)

    def fit(self, videos: Sequence[AnnotatedVideo]) -> None:
        if self.labels is None:
            examples = examples_of(videos, self.max_frames, self.max_examples)
            self.fit_if_changed(
                examples, self.recognizer, self._fit_settings, self.shaken, self.camera
            )

    def fit_examples(self, examples: Sequence[Example]) -> None:
        rank, processes = get_dist_info()
        with autocast_for(self.fitted_to.device):
            own = some_shaken(examples, self.shaken)[rank::processes]
            mine = [
                (*self._features(*with_camera(each, self.camera)), each[1].label)
                for each in tqdm(own, unit='part', disable=None)
            ]
        *blocks, labels = map(np.stack, zip(*chain.from_iterable(all_gather_object(mine))))
        fit_linear(self.classifier, blocks, _BLOCK_WEIGHTS, labels, self.penalty)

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
        features = torch.from_numpy(np.concatenate(self._features(video, part)))
        # Not the layer's own call, which autocast would round.
        logits = (self.classifier.weight * features.to(self.classifier.weight)).sum(1)
        return (logits + self.classifier.bias).softmax(0).cpu().numpy()

    def _features(self, video: VideoSource, part: Tube) -> tuple[np.ndarray, ...]:
        view = actor_view(video, part, self.context)
        return *self.recognizer.features(view), box_motion(boxes_in_world(video, part))


def box_motion(boxes: np.ndarray) -> np.ndarray:
    """How (T, 4) boxes rise, sink, widen and travel, in their own sizes: 8 values from -1 to 1."""
    left, top, right, bottom = boxes.T.astype(float)
    width, height = max((right - left).mean(), 1), max((bottom - top).mean(), 1)
    courses = np.stack([top, bottom, right - left, (left + right) / 2], 1) / math.sqrt(
        width * height
    )
    *slopes, travel = trend(courses)
    values = [*slopes, abs(travel), *courses[:, :3].std(0), math.log(height / width) / 6]
    return np.tanh(4 * np.array(values))
