"""What a finder cannot learn from its training videos, and the settings with which it could."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from mmengine.logging import print_log

from radnet_mm.datasets import clips
from radnet_mm.datasets.faults import Finding, findings_text
from radnet_mm.errors import InputError
from radnet_mm.models.heads import TubeletSSDHead
from radnet_mm.models.task_modules.anchors import best_overlaps, fit_anchors
from radnet_mm.structures import VideoTubes

_BOXES_TRIED_A_CLASS = 100
# A box always gets its best anchor, which serves from this fraction of the assigner's IoU on.
_SERVING_FRACTION = 0.6


def check_learnable(finder: Any, datasets: Sequence[Any]) -> None:
    """Refuse the `TubeDataset`s if this finder cannot learn them, and warn of what is doubtful."""
    for prefix, stream in anchor_streams(finder).items():
        for dataset in () if stream.head.use_sigmoid else datasets:
            if video := dataset.find_multi_label():
                raise InputError(
                    f'{dataset.ann_file}: in {video} one actor has two labels at once, and a '
                    f'softmax can learn only one. Set {prefix}.head.loss_cls.use_sigmoid=True.'
                )
    videos = [video for dataset in datasets for video in dataset.videos.values()]
    untrained = set().union(*(dataset.annotated_labels for dataset in datasets))
    untrained = untrained.difference(*(dataset.split_labels for dataset in datasets))
    about = datasets[0].metainfo
    findings = list(learning_findings(finder, about['classes'], videos, about['fps'], untrained))
    files = ', '.join(dict.fromkeys(dataset.ann_file for dataset in datasets))
    if faults := [finding for finding in findings if finding.is_fault]:
        raise InputError(f'{files}: this model cannot learn these labels.\n{findings_text(faults)}')
    if findings:
        print_log(f'{files}:\n{findings_text(findings)}', 'current', logging.WARNING)


def learning_findings(
    finder: Any,
    classes: Sequence[str],
    videos: Sequence[VideoTubes],
    fps: float | None,
    untrained: Collection[int] = (),
) -> Iterator[Finding]:
    """Judge each class by the clips and the anchors that training would give it.

    Args:
        videos: The labels of the training videos, as `on_video` gives them.
        fps: The rate that the model is for.
        untrained: The classes that have tubes only outside the training split.
    """
    for label in sorted(untrained):
        fix = 'Move a video of each to the training split.'
        yield Finding('Classes tested but never trained', classes[label], fix=fix)
    if hasattr(finder, 'clip_len'):
        yield from _clip_findings(finder, classes, videos, fps)
    else:  # A person detector is not trained, so any track will do.
        tubes = [tube for video in videos if video.num_frames > 1 for tube in video.tubes]
        lone = Counter(tube.label for tube in tubes if len(tube.boxes) == 1)
        for label, count in sorted(Counter(tube.label for tube in tubes).items()):
            if 2 * lone[label] > count:
                yield _lone_finding(classes[label], lone[label], count)
    yield from _anchor_findings(finder, classes, videos)


def anchor_reach(finder: Any, videos: Sequence[VideoTubes]) -> float | None:
    """The fraction of the boxes that make some anchor positive; None if there are not both."""
    head = next((stream.head for stream in anchor_streams(finder).values()), None)
    if head is None or not any(video.tubes for video in videos):
        return None
    boxes = _sample([box for each in _relative_boxes(videos).values() for box in each], 2000)
    overlaps = best_overlaps(head.anchors, finder.input_size, boxes)
    return float((overlaps >= head.assigner.positive_iou).float().mean())


def needed_anchor_settings(
    finder: Any, classes: Sequence[str], videos: Sequence[VideoTubes], faults_only: bool = True
) -> Mapping[str, Any]:
    """The dotted settings without which the anchors would be refused, or else doubted, if any."""
    findings = _anchor_findings(finder, classes, videos)
    return next((f.settings for f in findings if f.is_fault or not faults_only), None) or {}


def anchor_streams(finder: Any) -> dict[str, Any]:
    """The parts that have a head with anchors, by their keys in a config."""
    return {
        key: part
        for key, part in finder.named_modules(prefix='model')
        if isinstance(getattr(part, 'head', None), TubeletSSDHead)
    }


def _clip_findings(
    finder: Any, classes: Sequence[str], videos: Sequence[VideoTubes], fps: float | None
) -> Iterator[Finding]:
    tubes = defaultdict(list)
    for video in videos:
        starts, _ = clips.training_clips(video, finder.clip_len, finder.frame_interval, fps)
        for tube in video.tubes:
            first, last = starts.searchsorted([tube.start, tube.end])
            is_lone = len(tube.boxes) == 1 < min(video.num_frames, finder.clip_len)
            length = len(tube.boxes) / clips.pace(video, fps)
            is_reported = length >= finder.linker.min_length or len(tube.boxes) >= video.num_frames
            tubes[tube.label].append((is_lone, last > first, is_reported))

    fitting = clips.short_tube_settings(videos, fps, finder.clip_len, finder.frame_interval)
    interval = {'model.frame_interval': fitting.frame_interval}
    min_length = {'model.linker.min_length': fitting.min_length}
    if fitting.frame_interval == finder.frame_interval:
        interval = {'model.clip_len': fitting.clip_len}
    for label, rows in sorted(tubes.items()):
        lone, trained, reported = np.sum(rows, axis=0)
        name, count = classes[label], len(rows)
        if 2 * lone > count:
            yield _lone_finding(name, lone, count)
        elif 2 * trained < count:
            kind = (
                f'Classes with {"few" if trained else "no"} clips. A clip ({finder.clip_len} '
                f'frames, {finder.frame_interval} apart) must lie wholly inside each tube it meets'
            )
            where = f'{name}: {trained} of {count} tubes have one'
            yield Finding(kind, where, not trained, settings=interval | min_length)
        elif 2 * reported < count:
            kind = f'Classes too brief for the linker (min_length {finder.linker.min_length})'
            yield Finding(
                kind, f'{name}: {count - reported} of {count}', False, settings=min_length
            )


def _lone_finding(name: str, lone: int, count: int) -> Finding:
    fix = 'Label each actor with a track, not with a box for each frame.'
    return Finding('Tubes of one frame', f'{name}: {lone} of {count} tubes', fix=fix)


def _anchor_findings(
    finder: Any, classes: Sequence[str], videos: Sequence[VideoTubes]
) -> Iterator[Finding]:
    streams = anchor_streams(finder)
    if not streams:
        return
    stream = next(iter(streams.values()))  # Streams have the same anchors.
    head, least = stream.head, stream.head.assigner.positive_iou
    by_class = {
        label: _sample(boxes, _BOXES_TRIED_A_CLASS)
        for label, boxes in sorted(_relative_boxes(videos).items())
    }
    settings: dict[str, Any] = {}
    for label, boxes in by_class.items():
        overlaps = best_overlaps(head.anchors, finder.input_size, boxes)
        if overlaps.median() >= least:
            continue
        if not settings:
            frame_size = np.median([(each.width, each.height) for each in videos], axis=0).tolist()
            stages = getattr(stream, 'out_indices', ())
            size, changes = fit_anchors(head, stages, list(by_class.values()), frame_size)
            settings = {f'{at}.{key}': value for at in streams for key, value in changes.items()}
            settings = {'model.input_size': size, **settings}
        width, height = (boxes[:, 2:] - boxes[:, :2]).median(0).values.tolist()
        where = (
            f'{classes[label]}: {(overlaps >= least).float().mean():.0%} are reached; they are '
            f"typically {width:.2f} of the frame's width and {height:.2f} of its height"
        )
        is_fault = bool(overlaps.median() < _SERVING_FRACTION * least)
        kind = f'Boxes that no anchor reaches (IoU {least})'
        yield Finding(kind, where, is_fault, settings=settings)


def _relative_boxes(videos: Sequence[VideoTubes]) -> dict[int, list[np.ndarray]]:
    """Each class's tubes, as (T, 4) fractions of the frame."""
    by_class = defaultdict(list)
    for video in videos:
        for tube in video.resized(1, 1).tubes:
            by_class[tube.label].append(tube.boxes)
    return by_class


def _sample(tubes: list[np.ndarray], most: int) -> torch.Tensor:
    boxes = np.concatenate(tubes)
    return torch.tensor(boxes[:: -(-len(boxes) // most)], dtype=torch.float32).clip(0, 1)
