"""Merging and filtering sets of tubes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.structures.tubes import Tube, TubeSet, VideoTubes

_Join = Callable[[list[Tube], list[Tube]], list[Tube]]


def merge(tube_sets: Sequence[TubeSet], join: _Join = list.__add__) -> TubeSet:
    """Join classes, videos and splits by name.

    A video in several sets gets the tubes of all, less exact copies, as `join` puts them together.
    """
    classes = list(dict.fromkeys(name for each in tube_sets for name in each.classes))
    labels = {name: label for label, name in enumerate(classes)}
    videos: dict[str, VideoTubes] = {}
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    for tube_set in tube_sets:
        new_labels = np.array([labels[name] for name in tube_set.classes], np.int64)
        for name, video in tube_set.videos.items():
            video = video.relabelled(new_labels)
            videos[name] = _merge_videos(videos[name], video, join) if name in videos else video
        for split, names in tube_set.splits.items():
            splits[split].update(dict.fromkeys(names))
    thresholds = {each.threshold for each in tube_sets}
    threshold = thresholds.pop() if len(thresholds) == 1 else None
    return TubeSet(classes, videos, {key: list(names) for key, names in splits.items()}, threshold)


def _merge_videos(first: VideoTubes, second: VideoTubes, join: _Join) -> VideoTubes:
    def identity(tube: Tube) -> tuple:
        return tube.label, tube.start, tube.score, tube.boxes.tobytes()

    second = second.resized(first.width, first.height)
    known = set(map(identity, first.everyone))
    rows = [video.detections for video in (first, second) if video.detections is not None]
    if len(rows) == 2 and np.array_equal(rows[0], rows[1]):
        rows.pop()
    new = [tube for tube in second.everyone if identity(tube) not in known]
    return VideoTubes(
        max(first.num_frames, second.num_frames),
        [],
        first.width or second.width,
        first.height or second.height,
        first.fps or second.fps,
        np.concatenate(rows) if rows else None,
        max(first, second, key=lambda video: video.num_frames).times,
        model_labelled=first.model_labelled or second.model_labelled,
    ).with_everyone(join(first.everyone, new))


def drop_classes(tube_set: TubeSet, dropped: Collection[str]) -> TubeSet:
    if unknown := [name for name in dropped if name not in tube_set.classes]:
        raise InputError(
            f'there is no class {some_names(unknown)} among {some_names(tube_set.classes, 30)}'
        )
    is_kept = np.array([name not in dropped for name in tube_set.classes], bool)
    new_labels = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
    videos = {name: video.relabelled(new_labels) for name, video in tube_set.videos.items()}
    classes = [name for name in tube_set.classes if name not in dropped]
    return replace(tube_set, classes=classes, videos=videos)


def drop_below(tube_set: TubeSet, min_score: float) -> TubeSet:
    """Drop the tubes and detections that score less than `min_score`."""
    videos = {}
    for name, video in tube_set.videos.items():
        tubes = [tube for tube in video.tubes if tube.score is None or tube.score >= min_score]
        rows = video.detections
        rows = None if rows is None else rows[rows[:, 2] >= np.float32(min_score)]
        videos[name] = replace(video, tubes=tubes, detections=rows)
    return replace(tube_set, videos=videos)
