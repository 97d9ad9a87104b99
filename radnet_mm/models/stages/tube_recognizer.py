"""A second look at each detected actor, by a video recogniser."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import torch
from mmengine.dist import all_gather_object, get_dist_info
from mmengine.logging import print_log
from torch import Tensor, nn
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import group_actors
from radnet_mm.hardware import autocast_for
from radnet_mm.models.backbones.clip_encoder import ClipEncoder, trend
from radnet_mm.models.stages.box_refiner import BoxRefiner
from radnet_mm.models.stages.linear_probe import fit_linear
from radnet_mm.registry import MODELS
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.part import VideoPart

# Of the backbone's mean, its trend, and the boxes' motion. Chosen by cross-validation.
_BLOCK_WEIGHTS = (1.0, 0.5, 0.5)
_MIN_CROP_SIDE = 16
# Added to the detector's shares, so that a class which it dropped can still win.
_DOUBT = 0.02


@MODELS.register_module()
class TubeRecognizer(nn.Module):
    """Crops each actor's tube, has any MMAction2 recogniser judge it, and merges the scores.

    Set it as `model.recognizer` of a detector, which supplies `num_classes`.

    Args:
        model, pipeline: As for `ClipEncoder`. It sees a crop as a video of its own.
        pretrained: A path, URL or `hf://` address with its weights. They are never trained.
        labels: For each class of the detector, its place in the output of the recogniser's head.
            With None, a linear classifier is fitted to the training tubes in place of the head.
        weight: The recogniser's exponent in the two opinions' geometric mean. 0 skips the stage.
        context: A crop's side, in longer sides of the area that the actor covers.
        max_frames: A longer tube is judged in equal parts of at most this length.
        actor_iou: Tubes that overlap by this much follow one actor.
        min_presence: An actor whose scores sum to less keeps them, and costs no time.
        penalty: The classifier's L2 penalty.
        max_examples: It is fitted to this many parts at most, evenly spread.
        refiner: Config of a `BoxRefiner`, which corrects each actor's boxes first.
    """

    fitted_to: Tensor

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
        actor_iou: float = 0.5,
        min_presence: float = 0.05,
        penalty: float = 0.02,
        max_examples: int = 5000,
        refiner: dict | None = None,
    ) -> None:
        super().__init__()
        if not (0 <= weight <= 1 and 0 < actor_iou <= 1 and min(context, max_frames) >= 1):
            raise InputError(
                'model.recognizer: weight and actor_iou are shares, and context and max_frames 1 '
                f'or more; they are {weight}, {actor_iou}, {context} and {max_frames}'
            )
        self.num_classes, self.pretrained, self.labels = num_classes, pretrained, labels
        self.weight, self.context, self.max_frames = weight, context, max_frames
        self.actor_iou, self.min_presence = actor_iou, min_presence
        self.penalty, self.max_examples = penalty, max_examples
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
        self.refiner: BoxRefiner | None = None
        if refiner:
            self.refiner = MODELS.build({'type': 'radnet_mm.BoxRefiner', **refiner})
        self.register_buffer('fitted_to', torch.zeros(32, dtype=torch.uint8))
        if labels is None:
            width = 2 * self.recognizer.feature_width + len(_box_motion(np.ones((1, 4))))
            self.classifier = nn.Linear(width, num_classes).requires_grad_(False)

    def init_weights(self) -> None:
        if self.pretrained is not None:
            self.recognizer.load(self.pretrained)
        if self.refiner is not None:
            self.refiner.init_weights()

    @property
    def needs_fitting(self) -> bool:
        return self.labels is None or self.refiner is not None

    def fit(self, videos: Iterable[tuple[VideoSource, VideoTubes]]) -> None:
        """Fit the classifier and the refiner to annotated videos, unless that is done."""
        if not self.needs_fitting:
            return
        parts = [
            (video, part)
            for video, truth in videos
            for tube in truth.tubes
            for part in self._parts(tube, video)
        ]
        picks = np.linspace(0, len(parts) - 1, min(len(parts), self.max_examples))
        parts = [parts[round(pick)] for pick in picks]
        digest = hashlib.sha256(repr((self.context, self.penalty, self.num_classes)).encode())
        for video, part in parts:
            digest.update(repr((video.path.name, part.label, part.start)).encode())
            digest.update(part.boxes.tobytes())
        if self.fitted_to.tolist() == list(digest.digest()):
            return

        print_log(f'Fitting the second stage to {len(parts)} parts of tubes', 'current')
        if self.refiner is not None:
            self.refiner.fit(parts)
        if self.labels is None:
            self._fit_classifier(parts)
        self.fitted_to.copy_(torch.tensor(list(digest.digest())))

    def _fit_classifier(self, parts: Sequence[tuple[VideoSource, Tube]]) -> None:
        rank, processes = get_dist_info()
        with autocast_for(self.fitted_to.device):
            mine = [
                (*self._features(video, part), part.label)
                for video, part in tqdm(parts[rank::processes], unit='part', disable=None)
            ]
        *blocks, labels = map(np.stack, zip(*chain.from_iterable(all_gather_object(mine))))
        fit_linear(self.classifier, blocks, _BLOCK_WEIGHTS, labels, self.penalty)

    def relabel(self, video: VideoSource, found: VideoTubes, min_score: float) -> VideoTubes:
        """Return a tube for each actor and class that scores `min_score`, and no detections."""
        tubes = []
        for tube, scores in group_actors(found.tubes, self.num_classes, self.actor_iou):
            if scores.sum() >= self.min_presence:
                tube = self.refiner.refine(video, tube) if self.refiner else tube
                scores = self._merged(scores, self.probabilities(video, tube))
            tubes += [
                replace(tube, label=int(label), score=float(scores[label]))
                for label in np.flatnonzero((scores >= min_score) & (scores > 0))
            ]
        return replace(found, tubes=tubes, detections=None)

    def probabilities(self, video: VideoSource, tube: Tube) -> np.ndarray:
        """The recogniser's (classes,) opinion of a tube: the mean over its parts."""
        return np.mean([self._judge(video, part) for part in self._parts(tube, video)], axis=0)

    def _merged(self, detected: np.ndarray, recognised: np.ndarray) -> np.ndarray:
        """The detector says whether someone acts. That sum is shared out by both opinions."""
        presence, theirs = detected.sum(), recognised.astype(float) + 1e-12
        shares = theirs**self.weight * (detected / presence + _DOUBT) ** (1 - self.weight)
        return np.minimum(presence * shares / shares.sum(), 1)

    def _judge(self, video: VideoSource, part: Tube) -> np.ndarray:
        if self.labels is not None:
            return self.recognizer.probabilities(self._crop(video, part))[list(self.labels)]
        features = torch.from_numpy(np.concatenate(self._features(video, part)))
        # Not the layer's own call, which autocast would round.
        logits = (self.classifier.weight * features.to(self.classifier.weight)).sum(1)
        return (logits + self.classifier.bias).softmax(0).cpu().numpy()

    def _features(self, video: VideoSource, part: Tube) -> tuple[np.ndarray, ...]:
        return *self.recognizer.features(self._crop(video, part)), _box_motion(part.boxes)

    def _parts(self, tube: Tube, video: VideoSource) -> Iterator[Tube]:
        length = min(tube.end, video.num_frames) - tube.start
        count = max(math.ceil(length / self.max_frames), 0)
        for first, last in pairwise(np.linspace(0, length, count + 1).round().astype(int).tolist()):
            yield Tube(tube.label, tube.start + first, tube.boxes[first:last])

    def _crop(self, video: VideoSource, part: Tube) -> VideoPart:
        """A still square, as far as the frame allows, so that the actor is seen to move."""
        frame = np.array([video.width, video.height])
        low, high = part.boxes[:, :2].min(0), part.boxes[:, 2:].max(0)
        sides = np.minimum(round(max(self.context * (high - low).max(), _MIN_CROP_SIDE)), frame)
        corner = ((low + high - sides) / 2).round().astype(int).clip(0, frame - sides)
        return VideoPart(
            video, part.start, part.end, (*corner.tolist(), *(corner + sides).tolist())
        )


def _box_motion(boxes: np.ndarray) -> np.ndarray:
    """How (T, 4) boxes rise, sink, widen and travel, in their own sizes: 8 values from -1 to 1."""
    left, top, right, bottom = boxes.T.astype(float)
    width, height = max((right - left).mean(), 1), max((bottom - top).mean(), 1)
    courses = np.stack([top, bottom, right - left, (left + right) / 2], 1) / math.sqrt(
        width * height
    )
    *slopes, travel = trend(courses)
    values = [*slopes, abs(travel), *courses[:, :3].std(0), math.log(height / width) / 6]
    return np.tanh(4 * np.array(values))
