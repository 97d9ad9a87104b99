"""The people in training videos as a test will meet them, each with what the labels say of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from mmengine.dist import get_dist_info
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.inference.people.pipeline import PeoplePipeline
from radnet_mm.models.stages.fitted_classifier import IDLE
from radnet_mm.models.stages.stage import AnnotatedVideo, examples_of
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.part import VideoPart

_PART_FRAMES = 192
_ACTORS_TRIED = 20
# Mean IoU with a true tube over a clip. Between the two, it is neither that actor nor another.
_SAME, _OTHER = 0.4, 0.15


def check_findable(model: Any, videos: Sequence[AnnotatedVideo]) -> None:
    """Refuse labels of actors that the detector does not know, before any time goes into them."""
    examples = examples_of(videos, _PART_FRAMES, _ACTORS_TRIED)
    for video, tube in examples:
        middle = len(tube.boxes) // 2
        found = model.look.people_in(video.read([tube.start + middle])[0], model.detector)
        truth = Tube(0, 0, tube.boxes[middle, None])
        sure = found[found[:, 4] >= model.stages.min_presence, None, :4]
        if any(_overlap(Tube(0, 0, box), truth) >= _SAME for box in sure):
            return
    if examples:
        raise InputError(
            f'The detector found none of {len(examples)} labelled actors. If they are not people, '
            "set model.detector.label to one of its classes, such as 'dog', or train a detector "
            'of your own: `new_config --radnet`.'
        )


def watched_parts(lengths: Sequence[int], max_frames: int) -> list[tuple[int, int, int]]:
    """The video's index, start and end of evenly spread parts with about `max_frames` in all."""
    parts = [
        (index, round(start), round(end))
        for index, length in enumerate(lengths)
        for start, end in pairwise(np.linspace(0, length, math.ceil(length / _PART_FRAMES) + 1))
    ]
    count = min(math.ceil(len(parts) * max_frames / max(sum(lengths), 1)), len(parts))
    return [parts[round(pick)] for pick in np.linspace(0, len(parts) - 1, count)]


def watch(
    model: Any, videos: Sequence[AnnotatedVideo], describe: Callable[[VideoSource, Actor], Any]
) -> Iterator[tuple[Any, int, str]]:
    """Yield what `describe` makes of each clip, its class or `IDLE`, and its video's path."""
    lengths = [min(video.num_frames, truth.num_frames) for video, truth in videos]
    rank, processes = get_dist_info()
    parts = watched_parts(lengths, model.watched_frames)[rank::processes]
    for index, start, end in tqdm(parts, unit='part', disable=None):
        video, truth = videos[index]
        watcher = _Watcher(model, video, truth, start, describe)
        watcher.run(frame[None] for frame in watcher.watch(VideoPart(video, start, end).frames()))
        yield from ((*each, str(video.path)) for each in watcher.examples)


class _Watcher(PeoplePipeline):
    def __init__(
        self, model: Any, video: VideoSource, truth: VideoTubes, start: int, describe: Callable
    ) -> None:
        super().__init__(model, video.width, video.height, video.fps)
        self._truth, self._start, self._describe = truth, start, describe
        self.examples: list[tuple[Any, int]] = []

    def judge(self, apply: Callable[[Callable, Actor], Actor], clip: Actor) -> np.ndarray:
        label = _label_of(clip.moved(self._start, np.ones(4, np.float32)).tube, self._truth)

        def note(frames: VideoSource, actor: Actor) -> Actor:
            self.examples.append((self._describe(frames, actor), label or 0))
            return actor

        if label is not None and self.is_worth_judging(clip):
            apply(note, clip)
        return np.zeros(self._classifier.num_classes)


def _label_of(clip: Tube, truth: VideoTubes) -> int | None:
    """The class of the true tube that it follows, `IDLE` if it is near none, and else None."""
    overlaps = np.array([_overlap(clip, tube) for tube in truth.everyone] or [0])
    if overlaps.sum() < _OTHER:
        return IDLE
    nearest = truth.everyone[overlaps.argmax()]
    return nearest.label if overlaps.max() >= _SAME and not nearest.ignore else None


def _overlap(clip: Tube, tube: Tube) -> float:
    start, end = max(clip.start, tube.start), min(clip.end, tube.end)
    if end <= start:
        return 0.0
    boxes = tube.boxes[start - tube.start : end - tube.start].astype(np.float32)
    iou = mean_iou(clip.boxes.astype(np.float32), start - clip.start, boxes, 0, len(boxes), 1.0)
    return iou * len(boxes) / len(clip.boxes)
