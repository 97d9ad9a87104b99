"""The network that corrects a tube's boxes, and its fitting."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter

import numpy as np
import torch
from mmengine.dist import all_gather_object, broadcast, get_dist_info
from torch import Tensor
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.hardware import autocast_for
from radnet_mm.inference.stages.refining import Refining, corners_of, sides_of, windows_around
from radnet_mm.models.backbones.loading import load_all, tensors_in
from radnet_mm.models.data_preprocessor import ClipPreprocessor
from radnet_mm.models.stages.edge_head import EdgeHead
from radnet_mm.models.stages.shaken_examples import some_shaken
from radnet_mm.models.stages.stage import AnnotatedVideo, Example, Stage, examples_of, network
from radnet_mm.registry import MODELS

_TRAINING_ERROR = np.array([0.14, 0.07, 0.14, 0.07])
_ERROR_SCALES = (0.4, 2.0)
_MAX_TRAINING_ERROR = 0.45
# The training crops are shared equally among parts of tubes.
_PART_FRAMES, _MAX_PARTS = 64, 5000


@MODELS.register_module()
class BoxRefiner(Refining, Stage):
    """A frozen image backbone sees each box enlarged, and a small head finds the actor's edges.

    Args:
        backbone: Config of an image backbone for ImageNet's normalisation. Its first map is used.
        pretrained: A path, URL or `hf://` address with its weights.
        crop_size: Width and height in pixels that a box and its surroundings are stretched to.
        interval: It looks at one frame in so many, and fills in the others.
        max_examples: The crops of training boxes that the head learns from.
        steps: The head's training steps.
        shaken: The fraction of the training tubes that get synthetic shake and blur.
        finder_weight: The weight that the finder's own boxes keep, where the two agree closely.
    """

    def __init__(
        self,
        backbone: dict,
        pretrained: str | None = None,
        crop_size: Sequence[int] = (112, 154),
        interval: int = 4,
        max_examples: int = 6000,
        steps: int = 2000,
        shaken: float = 0.0,
        finder_weight: float = 0.0,
    ) -> None:
        super().__init__()
        if min(interval, max_examples, steps) < 1:
            raise InputError('BoxRefiner: interval, max_examples and steps are 1 or more')
        self.pretrained, self.crop_size, self.interval = pretrained, tuple(crop_size), interval
        self.max_examples, self.steps, self.shaken = max_examples, steps, shaken
        self.finder_weight = finder_weight
        self.preprocessor = ClipPreprocessor()
        self.backbone = MODELS.build(backbone)
        self.eval()
        blank = np.zeros((1, *self.crop_size[::-1], 3), np.uint8)
        self.head = EdgeHead(*self._maps(blank).shape[1:])
        self.requires_grad_(False)

    def init_weights(self) -> None:
        if self.pretrained is not None:
            load_all(self.backbone, self.pretrained)

    @network
    def edges(self, crops: Tensor) -> Tensor:
        return self.head(self._maps(crops))

    def fit(self, videos: Sequence[AnnotatedVideo]) -> None:
        examples = examples_of(videos, _PART_FRAMES, _MAX_PARTS)
        unlabelled = [(video, replace(tube, label=0)) for video, tube in examples]
        self.fit_if_changed(
            unlabelled, self.backbone, self.crop_size, self.max_examples, self.steps, self.shaken
        )

    def fit_examples(self, examples: Sequence[Example]) -> None:
        """Teach the head to undo random errors in these true tubes. Processes share the crops."""
        own = self.faster_copy()._training_maps(some_shaken(examples, self.shaken))
        shares = all_gather_object(list(own))
        _, maps, targets = zip(*sorted(chain.from_iterable(shares), key=itemgetter(0)))
        device = self.preprocessor.device
        self.head.fit(torch.cat(maps).to(device), torch.cat(targets).to(device), self.steps)
        for tensor in self.head.state_dict().values():
            broadcast(tensor)

    def _training_maps(self, tubes: Sequence[Example]) -> Iterator[tuple[int, Tensor, Tensor]]:
        """Yield this process's tubes: index, maps, and true boxes as fractions of their windows."""
        rank, processes = get_dist_info()
        rng = np.random.default_rng(0)
        quotas = np.diff(np.linspace(0, self.max_examples, len(tubes) + 1).round()).astype(int)
        for index, (video, tube) in enumerate(tqdm(tubes, unit='part', disable=None)):
            if not (count := min(quotas[index], 2 * len(tube.boxes))):
                continue
            frames = ((np.arange(count) + rng.random(count)) * len(tube.boxes) / count).astype(int)
            boxes = tube.boxes[frames]
            errors = rng.normal(0, _TRAINING_ERROR, (count, 4)) * rng.uniform(
                *_ERROR_SCALES, (count, 1)
            )
            errors = errors.clip(-_MAX_TRAINING_ERROR, _MAX_TRAINING_ERROR)
            windows = windows_around(boxes + errors * sides_of(boxes))
            mirrored = rng.random(count) < 0.5
            if index % processes != rank:  # After drawing, so that all draw the same numbers.
                continue
            windows[mirrored] = windows[mirrored][:, [2, 1, 0, 3]]
            shares = (boxes - corners_of(windows)) / sides_of(windows)
            targets = np.sort(shares.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
            with autocast_for(self.preprocessor.device):
                maps = [
                    self._maps(some) for some in self._crops(video, tube.start + frames, windows)
                ]
            yield index, torch.cat(maps).half().cpu(), torch.from_numpy(targets).float()

    @torch.no_grad()
    def _maps(self, crops: np.ndarray | Tensor) -> Tensor:
        pixels = crops if isinstance(crops, Tensor) else torch.from_numpy(crops)
        pixels = pixels.to(self.preprocessor.device)
        images = self.preprocessor.normalize(pixels.permute(0, 3, 1, 2)[:, :, None])[:, :, 0]
        return next(tensors_in(self.backbone(images))).float()
