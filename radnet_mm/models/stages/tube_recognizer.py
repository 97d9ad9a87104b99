"""A second look at each detected actor, by a video recogniser."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from mmengine.dist import all_gather_object, get_dist_info
from torch import nn
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.hardware import autocast_for
from radnet_mm.inference.stages.features import box_motion
from radnet_mm.inference.stages.recognizing import Recognizing
from radnet_mm.models.backbones.clip_encoder import ClipEncoder
from radnet_mm.models.stages.linear_probe import fit_linear
from radnet_mm.models.stages.shaken_examples import some_shaken, with_camera
from radnet_mm.models.stages.stage import (
    AnnotatedVideo,
    Example,
    Stage,
    examples_of,
    weights_and_bias,
)
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.registry import MODELS

# Of the backbone's mean, its trend, and the boxes' motion. Chosen by cross-validation.
_BLOCK_WEIGHTS = (1.0, 0.5, 0.5)


@MODELS.register_module()
class TubeRecognizer(Recognizing, Stage):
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
        fit_clip_len: While it is fitted, the pipeline samples only so many frames, to save time.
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
        fit_clip_len: int | None = None,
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
        self.shaken, self.camera, self.fit_clip_len = shaken, camera, fit_clip_len
        if labels is None:
            model = {key: model[key] for key in model if key not in ('neck', 'cls_head')}
        else:
            known = range((model.get('cls_head') or {}).get('num_classes', 0))
            if len(labels) != num_classes or any(label not in known for label in labels):
                raise InputError(
                    f'model.recognizer.labels needs, for each of {num_classes} classes, one of the '
                    f"{len(known)} places in the recogniser's output; it is {list(labels)}"
                )
        self.recognizer: ClipEncoder = ClipEncoder(model, pipeline=pipeline)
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
            settings = self._fit_settings, self.shaken, self.camera, self.fit_clip_len
            self.fit_if_changed(examples, self.recognizer, *settings)

    def fit_examples(self, examples: Sequence[Example]) -> None:
        rank, processes = get_dist_info()
        fast = self.faster_copy()
        with autocast_for(self.fitted_to.device), fast.recognizer.sampling(self.fit_clip_len):
            own = some_shaken(examples, self.shaken)[rank::processes]
            mine = [
                (*fast._features(*with_camera(each, self.camera)), each[1].label)
                for each in tqdm(own, unit='part', disable=None)
            ]
        *blocks, labels = map(np.stack, zip(*chain.from_iterable(all_gather_object(mine))))
        fit_linear(self.classifier, blocks, _BLOCK_WEIGHTS, labels, self.penalty)

    @property
    def layer(self) -> np.ndarray:  # type: ignore[override]
        return weights_and_bias(self.classifier) if self.labels is None else np.empty((0, 0))
