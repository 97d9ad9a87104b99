"""Choosing the videos that are kept from training, for validation."""

import random
from collections import Counter
from collections.abc import Collection

from radnet_mm.errors import InputError
from radnet_mm.structures import VideoTubes
from radnet_mm.structures.splitting import source_of, split_videos


def hold_out(
    videos: dict[str, VideoTubes], share: float, seed: int = 0, classes: Collection[str] = ()
) -> set[str]:
    """Choose about `share` of the videos, as `split_videos` does. `classes` are the names.

    Validation needs a video. So where no class has two recordings, single videos are chosen
    instead, and at last classes are ignored.
    """
    if share == 0:
        return set()
    return (
        split_videos(videos, share, seed, lambda name: source_of(name, classes))
        or split_videos(videos, share, seed, str)
        or split_videos(dict.fromkeys(videos, VideoTubes(0)), share, seed, str)
    )


def few_of_each_class(
    videos: dict[str, VideoTubes], count: int, seed: int
) -> dict[str, VideoTubes]:
    """Draw videos at random until each class is in `count` of them, or in all that have it."""
    if count < 1:
        raise InputError(f'videos_per_class is 1 or more, not {count}')
    chosen, seen = set(), Counter[int]()
    for name in random.Random(seed).sample(sorted(videos), len(videos)):
        labels = {tube.label for tube in videos[name].tubes}
        if any(seen[label] < count for label in labels):
            chosen.add(name)
            seen.update(labels)
    return {name: video for name, video in videos.items() if name in chosen}
