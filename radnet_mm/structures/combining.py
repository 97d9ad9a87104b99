"""Merging, filtering and splitting sets of tubes."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.structures.tubes import Tube, TubeSet, VideoTubes

logger = logging.getLogger(__name__)


def merge(tube_sets: Sequence[TubeSet]) -> TubeSet:
    """Join classes, videos and splits by name. A video in several sets gets all its tubes."""
    classes = list(dict.fromkeys(name for each in tube_sets for name in each.classes))
    labels = {name: label for label, name in enumerate(classes)}
    videos: dict[str, VideoTubes] = {}
    splits: dict[str, dict[str, None]] = defaultdict(dict)
    repeated = {}
    for tube_set in tube_sets:
        new_labels = np.array([labels[name] for name in tube_set.classes], np.int64)
        for name, video in tube_set.videos.items():
            video = video.relabelled(new_labels)
            if name in videos:
                video = repeated[name] = _merge_videos(videos[name], video)
            videos[name] = video
        for split, names in tube_set.splits.items():
            splits[split].update(dict.fromkeys(names))
    if repeated:
        logger.warning('Joined the tubes that several inputs give to %s.', some_names([*repeated]))
    spellings = Counter(name.strip().casefold() for name in classes)
    if alike := [name for name in classes if spellings[name.strip().casefold()] > 1]:
        logger.warning('These are separate classes, spelled alike: %s.', some_names(alike, 6))
    if leaked := [name for name in splits.get('train1', ()) if name in splits.get('test1', ())]:
        logger.warning('In both train1 and test1: %s.', some_names(leaked))
    return TubeSet(classes, videos, {split: list(names) for split, names in splits.items()})


def _merge_videos(first: VideoTubes, second: VideoTubes) -> VideoTubes:
    def identity(tube: Tube) -> tuple:
        return tube.label, tube.start, tube.score, tube.boxes.tobytes()

    second = second.resized(first.width, first.height)
    known = set(map(identity, first.tubes))
    rows = [video.detections for video in (first, second) if video.detections is not None]
    if len(rows) == 2 and np.array_equal(rows[0], rows[1]):
        rows.pop()
    return VideoTubes(
        max(first.num_frames, second.num_frames),
        first.tubes + [tube for tube in second.tubes if identity(tube) not in known],
        first.width or second.width,
        first.height or second.height,
        first.fps or second.fps,
        np.concatenate(rows) if rows else None,
    )


def drop_classes(tube_set: TubeSet, dropped: Collection[str]) -> TubeSet:
    if unknown := [name for name in dropped if name not in tube_set.classes]:
        raise InputError(
            f'there is no class {some_names(unknown)} among {some_names(tube_set.classes, 30)}'
        )
    is_kept = np.array([name not in dropped for name in tube_set.classes], bool)
    new_labels = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
    videos = {name: video.relabelled(new_labels) for name, video in tube_set.videos.items()}
    return TubeSet(
        [name for name in tube_set.classes if name not in dropped], videos, tube_set.splits
    )


def drop_below(tube_set: TubeSet, min_score: float) -> TubeSet:
    """Drop the tubes and detections that score less than `min_score`."""
    videos = {}
    for name, video in tube_set.videos.items():
        tubes = [tube for tube in video.tubes if tube.score is None or tube.score >= min_score]
        rows = video.detections
        rows = None if rows is None else rows[rows[:, 2] >= np.float32(min_score)]
        videos[name] = replace(video, tubes=tubes, detections=rows)
    return replace(tube_set, videos=videos)


def split_videos(
    tube_set: TubeSet, names: Collection[str], test_share: float, seed: int
) -> dict[str, list[str]]:
    """Deal the named videos into `train1` and `test1`, whatever order they come in.

    Videos are grouped by their rarest class, and each group of two or more is on both sides.
    """
    classes = {
        name: {tube_set.classes[tube.label] for tube in tube_set.videos[name].tubes}
        for name in names
    }
    counts = Counter(label for own in classes.values() for label in own)
    groups = defaultdict(list)
    for name, own in classes.items():
        groups[min(sorted(own), key=counts.__getitem__, default=None)].append(name)
    test = set()
    for group in groups.values():
        group.sort(key=lambda name: hashlib.sha256(f'{seed} {name!a}'.encode()).digest())
        count = len(group) * test_share
        if 0 < test_share < 1:
            count = min(max(count, 1), len(group) - 1)
        test.update(group[: round(count)])
    return {'train1': sorted(set(names) - test), 'test1': sorted(test)}
