"""Choosing the videos that are kept from training, for validation."""

from collections.abc import Collection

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
