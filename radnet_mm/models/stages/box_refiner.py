"""Corrects a tube's boxes from a closer look at its actor."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter

import cv2
import numpy as np
import torch
from mmengine.dist import all_gather_object, broadcast, get_dist_info
from torch import Tensor
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.interpolation import interpolate_boxes
from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.geometry.steady_fit import fit_steadily
from radnet_mm.hardware import autocast_for
from radnet_mm.models.backbones.loading import load_all, tensors_in
from radnet_mm.models.data_preprocessor import ClipPreprocessor
from radnet_mm.models.stages.edge_head import EdgeHead
from radnet_mm.models.stages.shaken_examples import some_shaken
from radnet_mm.models.stages.stage import AnnotatedVideo, Example, Stage, examples_of
from radnet_mm.registry import MODELS
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource
from radnet_mm.video.steady import sharper_frames, steady_poses

# In box widths and heights. A detector errs twice as much sideways, so the window is wider.
_WINDOW = np.array([1.7, 1.4])
_TRAINING_ERROR = np.array([0.14, 0.07, 0.14, 0.07])
_ERROR_SCALES = (0.4, 2.0)
_MAX_TRAINING_ERROR = 0.45
_MIN_SIDE_PIXELS = 4
_OUTSIDE_COLOUR = (124, 116, 104)
_CROPS_AT_ONCE = 16
_SECOND_LOOK_IOU = 0.8
# The training crops are shared equally among parts of tubes.
_PART_FRAMES, _MAX_PARTS = 64, 5000


@MODELS.register_module()
class BoxRefiner(Stage):
    """A frozen image backbone sees each box enlarged, and a small head finds the actor's edges.

    Args:
        backbone: Config of an image backbone for ImageNet's normalisation. Its first map is used.
        pretrained: A path, URL or `hf://` address with its weights.
        crop_size: Width and height in pixels that a box and its surroundings are stretched to.
        interval: It looks at one frame in so many, and fills in the others.
        max_examples: The crops of training boxes that the head learns from.
        steps: The head's training steps.
        shaken: The fraction of the training tubes that get synthetic shake and blur.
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
    ) -> None:
        super().__init__()
        if min(interval, max_examples, steps) < 1:
            raise InputError('BoxRefiner: interval, max_examples and steps are 1 or more')
        self.pretrained, self.crop_size, self.interval = pretrained, tuple(crop_size), interval
        self.max_examples, self.steps, self.shaken = max_examples, steps, shaken
        self.preprocessor = ClipPreprocessor()
        self.backbone = MODELS.build(backbone)
        self.eval()
        blank = np.zeros((*self.crop_size[::-1], 3), np.uint8)
        self.head = EdgeHead(*self._maps([blank]).shape[1:])
        self.requires_grad_(False)

    def init_weights(self) -> None:
        if self.pretrained is not None:
            load_all(self.backbone, self.pretrained)

    def forward(self, frames: VideoSource, actor: Actor) -> Actor:
        return Actor(self.refine(frames, actor.tube), actor.scores)

    @torch.no_grad()
    def refine(self, video: VideoSource, tube: Tube) -> Tube:
        """Return the tube with better boxes, inside the frame."""
        frames, size = np.arange(len(tube.boxes)), (video.width, video.height)
        looks = np.linspace(0, frames[-1], math.ceil(frames[-1] / self.interval) + 1)
        looks = looks.round().astype(int)
        if not video.camera:
            corrections = self._look(video, tube, looks) - tube.boxes[looks]
            return _inside(tube, tube.boxes + interpolate_boxes(looks, corrections, frames), size)

        poses, spread = (
            steady_poses(video.camera, tube.start, tube.end, pans=True),
            0.6 * self.interval,
        )
        first = sharper_frames(video, tube.start + looks, tube.start, tube.end) - tube.start
        seen = self._look(video, tube, first)
        better = _inside(tube, fit_steadily(first, seen, poses, size, spread), size)
        fit = mean_iou(tube.boxes, 0, better.boxes, 0, len(frames), 0.0)
        if fit >= _SECOND_LOOK_IOU:
            return better
        # The actor was far from the middle of its crops, where the head is at its best.
        between = np.unique((looks[:-1] + looks[1:]) // 2) if len(looks) > 1 else looks
        second = sharper_frames(video, tube.start + between, tube.start, tube.end) - tube.start
        seen = self._look(video, better, second)
        return _inside(tube, fit_steadily(second, seen, poses, size, spread), size)

    def _look(self, video: VideoSource, tube: Tube, frames: np.ndarray) -> np.ndarray:
        """The actor's (N, 4) boxes on (N,) of the tube's frames, counted from its start."""
        windows = _windows(tube.boxes[frames])
        crops = self._crops(video, tube.start + frames, windows)
        shares = torch.cat([self.head(self._maps(some)) for some in crops]).cpu().numpy()
        return _corners(windows) + shares * _sides(windows)

    def fit(self, videos: Sequence[AnnotatedVideo]) -> None:
        examples = examples_of(videos, _PART_FRAMES, _MAX_PARTS)
        unlabelled = [(video, replace(tube, label=0)) for video, tube in examples]
        self.fit_if_changed(
            unlabelled, self.backbone, self.crop_size, self.max_examples, self.steps, self.shaken
        )

    def fit_examples(self, examples: Sequence[Example]) -> None:
        """Teach the head to undo random errors in these true tubes. Processes share the crops."""
        shares = all_gather_object(list(self._training_maps(some_shaken(examples, self.shaken))))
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
            windows = _windows(boxes + errors * _sides(boxes))
            mirrored = rng.random(count) < 0.5
            if index % processes != rank:  # After drawing, so that all draw the same numbers.
                continue
            windows[mirrored] = windows[mirrored][:, [2, 1, 0, 3]]
            shares = (boxes - _corners(windows)) / _sides(windows)
            targets = np.sort(shares.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
            with autocast_for(self.preprocessor.device):
                maps = [
                    self._maps(some) for some in self._crops(video, tube.start + frames, windows)
                ]
            yield index, torch.cat(maps).half().cpu(), torch.from_numpy(targets).float()

    def _crops(
        self, video: VideoSource, frames: np.ndarray, windows: np.ndarray
    ) -> Iterator[list[np.ndarray]]:
        for first in range(0, len(frames), _CROPS_AT_ONCE):
            some = slice(first, first + _CROPS_AT_ONCE)
            pairs = zip(video.read(frames[some]), windows[some], strict=True)
            yield [_stretch(image, window, self.crop_size) for image, window in pairs]

    @torch.no_grad()
    def _maps(self, crops: Sequence[np.ndarray]) -> Tensor:
        pixels = torch.from_numpy(np.stack(crops)).to(self.preprocessor.device)
        images = self.preprocessor.normalize(pixels.permute(0, 3, 1, 2)[:, :, None])[:, :, 0]
        return next(tensors_in(self.backbone(images))).float()


def _inside(tube: Tube, boxes: np.ndarray, size: tuple[int, int]) -> Tube:
    boxes = np.sort(boxes.reshape(-1, 2, 2), axis=1).clip(0, size)
    return replace(tube, boxes=boxes.reshape(-1, 4).astype(np.float32))


def _corners(boxes: np.ndarray) -> np.ndarray:
    """x1, y1, x1, y1 of (N, 4) boxes."""
    return np.tile(boxes[:, :2], 2)


def _sides(boxes: np.ndarray) -> np.ndarray:
    """Width, height, width, height of (N, 4) boxes."""
    return np.tile(boxes[:, 2:] - boxes[:, :2], 2)


def _windows(boxes: np.ndarray) -> np.ndarray:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = np.maximum(boxes[:, 2:] - boxes[:, :2], _MIN_SIDE_PIXELS) * _WINDOW / 2
    return np.hstack([centres - halves, centres + halves])


def _stretch(image: np.ndarray, window: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Resample a window, which may reach beyond the image, and is mirrored if x2 < x1."""
    corner, steps = window[:2], (window[2:] - window[:2]) / size
    while np.abs(steps).min() >= 2 and min(image.shape[:2]) > 2:  # A warp alone would alias.
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        corner, steps = corner / 2, steps / 2
    matrix = np.column_stack([np.diag(steps), corner + steps / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size, flags=flags, borderValue=_OUTSIDE_COLOUR)
