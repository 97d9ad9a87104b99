"""Names actions from a few labelled tubes, starting from what their names say."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import scipy
import torch
from mmengine.dist import all_gather_object, get_dist_info
from mmengine.logging import print_log
from torch import Tensor, nn
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.linking.timeline import clip_frames
from radnet_mm.inference.stages.body_motion import BODY_MOTION_WIDTH
from radnet_mm.inference.stages.features import box_motion
from radnet_mm.inference.stages.fitted_naming import Evidence, FittedNaming
from radnet_mm.models.stages.linear_probe import fit_best
from radnet_mm.models.stages.shaken_examples import some_shaken, with_camera
from radnet_mm.models.stages.stage import AnnotatedVideo, examples_of, weights_and_bias
from radnet_mm.models.stages.text_classifier import TextClassifier
from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.registry import MODELS
from radnet_mm.video import VideoSource

#: The label of someone who does none of the actions.
IDLE = -1

# Of the blocks of `Evidence`. Where few scenes show every action, as on one street, looks only
# tell the scenes apart. So the weights are chosen on videos that are held out.
_CLASS_WEIGHTS = ((0.7, 0.7, 0.4, 0.5, 0.4), (0.2, 0.2, 0.1, 0.3, 0.5), (0, 0, 0, 0.08, 0.3))
_ACTING_WEIGHTS = ((0.4, 0.4, 0.2, 0.3, 0, 1.0), (0.4, 0.4, 0.2, 0.3, 0.4, 1.0))
_ACTING_PENALTY = 0.2
_MOST_TEXT_WEIGHT = 0.6

#: A clip, its label, and the name of its video.
Labelled = tuple[Evidence, int, str]
#: Shows the training videos' people to a function, as a test would.
Watch = Callable[[Callable[[VideoSource, Actor], Evidence]], Iterable[Labelled]]


@MODELS.register_module()
class FittedClassifier(FittedNaming, TextClassifier):
    """Two linear layers on X-CLIP's features: whether someone acts, and which action it is.

    The names' own opinion is added, as far as it agrees with the labels. So with few examples it
    starts from the `TextClassifier`, and names such as `class 1` do no harm.

    Args:
        classes, model, context, max_frames, phrasing: As for `TextClassifier`.
        channels: The width of the model's tokens, and that of its embeddings.
        penalty: The L2 penalty.
        max_examples: It is fitted to this many clips of true tubes at most, evenly spread.
        shaken: The fraction of those that get synthetic shake and blur.
        camera: Supplied by the finder.
        body_motion: Whether it also reads how the limbs move.
    """

    text_weight: Tensor

    def __init__(
        self,
        classes: Sequence[str] | None,
        model: dict,
        context: float = 1.15,
        max_frames: int = 64,
        channels: Sequence[int] = (768, 512),
        penalty: float = 0.02,
        max_examples: int = 2000,
        shaken: float = 0.0,
        camera: EstimatorSettings | None = None,
        body_motion: bool = False,
        **phrasing: Any,
    ) -> None:
        super().__init__(classes, model, context, max_frames, background=0, **phrasing)
        self.penalty, self.max_examples = penalty, max_examples
        self.shaken, self.camera, self.body_motion = shaken, camera, body_motion
        width = 2 * channels[0] + channels[1] + len(box_motion(np.ones((1, 4))))
        width += BODY_MOTION_WIDTH * body_motion
        self.action = nn.Linear(width, self.num_classes or 1)
        self.acting = nn.Linear(width + 2, 2)
        self.register_buffer('text_weight', torch.zeros(()))
        self.requires_grad_(False)

    def checked(self, classes: Sequence[str]) -> list[str]:
        """The labels tell any names apart."""
        return list(classes)

    @property
    def action_layer(self) -> np.ndarray:  # type: ignore[override]
        return weights_and_bias(self.action)

    @property
    def acting_layer(self) -> np.ndarray:  # type: ignore[override]
        return weights_and_bias(self.acting)

    @property
    def trust_in_text(self) -> float:  # type: ignore[override]
        return float(self.text_weight)

    def fit(self, videos: Sequence[AnnotatedVideo], watch: Watch | None = None) -> None:
        """Learn from the true tubes, and from what the finder makes of their videos."""
        length = min((clip_frames(self.max_frames, video.fps) for video, _ in videos), default=1)
        examples = some_shaken(examples_of(videos, length, self.max_examples), self.shaken)
        if not examples:
            raise InputError('The training videos have no tubes to learn from')
        print_log(f'Fitting {type(self).__name__} to {len(examples)} parts of tubes', 'current')
        rank, processes = get_dist_info()
        true = []
        for example in tqdm(examples[rank::processes], unit='part', disable=None):
            video, tube = with_camera(example, self.camera)
            evidence = self.evidence(video, Actor(tube, np.ones(1)))
            true.append((evidence, tube.label, str(video.path)))
        found = list(watch(self.evidence)) if watch else []
        self.fit_evidence(*(list(chain.from_iterable(all_gather_object(e))) for e in (true, found)))

    def fit_evidence(self, true: list[Labelled], found: list[Labelled]) -> None:
        """Only what was `found` teaches who acts: true boxes would give themselves away."""
        blocks, labels, videos = _stacked([each for each in true + found if each[1] != IDLE])
        if sum(block.shape[1] for block in blocks[:5]) != self.action.in_features:
            widths = blocks[0].shape[1], blocks[1].shape[1]
            raise InputError(f"For {self.model.address}, set the classifier's channels={widths}")
        count = None if self.body_motion else 1
        fit_best(self.action, blocks[:5], _CLASS_WEIGHTS[:count], labels, videos, self.penalty)
        self.text_weight.fill_(_trust_in(blocks[-1], labels))
        # With nobody idle to learn from, everyone acts.
        blocks, labels, videos = _stacked(found if {IDLE} < {each[1] for each in found} else true)
        acts = 1 * (labels != IDLE)
        fit_best(self.acting, blocks[:6], _ACTING_WEIGHTS[:count], acts, videos, _ACTING_PENALTY)


def _stacked(examples: list[Labelled]) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    evidence, labels, videos = zip(*examples)
    return [np.stack(block) for block in zip(*evidence)], np.array(labels), np.array(videos)


def _trust_in(logits: np.ndarray, labels: np.ndarray) -> float:
    """The weight at which (N, classes) logits explain the (N,) labels best."""

    def loss(weight: float) -> float:
        return -scipy.special.log_softmax(weight * logits, 1)[np.arange(len(labels)), labels].mean()

    return scipy.optimize.minimize_scalar(loss, bounds=(0, _MOST_TEXT_WEIGHT), method='bounded').x
