"""Choosing the videos that are kept from training, for validation."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable

from radnet_mm.structures import VideoTubes

_CLIP_SUFFIX = re.compile(
    r'_c\d{2,3}$'  # UCF101's v_Diving_g08_c01, and MultiSports' v_SOURCE_c001.
    r'|_[fuhl]_[cn]m_np\d+_(fr|ba|le|ri)_(goo|med|bad)_\d+$'  # HMDB's tags and clip number.
)


def source_of(name: str) -> str:
    """The recording that a clip was cut from, as far as its name shows."""
    return _CLIP_SUFFIX.sub('', name)


def _main_class(video: VideoTubes) -> int:
    frames: Counter[int] = Counter()
    for tube in video.tubes:
        frames[tube.label] += len(tube.boxes)
    return max(sorted(frames), key=frames.__getitem__, default=-1)


def _choose(
    classes: dict[str, int], group_of: Callable[[str], str], share: float, seed: int
) -> set[str]:
    groups = defaultdict(list)
    for name in sorted(classes):
        groups[group_of(name)].append(name)
    by_class = defaultdict(list)
    # A hash, so that the choice is the same under every version of NumPy and Python.
    for key in sorted(groups, key=lambda key: hashlib.sha256(f'{seed}/{key}'.encode()).digest()):
        by_class[classes[groups[key][0]]].append(groups[key])

    chosen: set[str] = set()
    owed = 0.0  # Carried from class to class, so that rounding does not add up.
    for _, candidates in sorted(by_class.items()):
        owed += share * sum(map(len, candidates))
        # The smallest of a few goes first, since every class gives one whatever its share.
        candidates.pop()
        candidates[:3] = sorted(candidates[:3], key=len)
        for position, group in enumerate(candidates):
            if position == 0 or len(group) < 2 * owed:
                chosen.update(group)
                owed -= len(group)
    return chosen


def hold_out(videos: dict[str, VideoTubes], share: float, seed: int = 0) -> set[str]:
    """Choose about `share` of the videos.

    Clips of one recording stay together. Each class with two or more recordings has one on each
    side. Where no class has, single videos are chosen instead, and at last classes are ignored.
    """
    if share == 0:
        return set()
    classes = {name: _main_class(video) for name, video in videos.items()}
    return (
        _choose(classes, source_of, share, seed)
        or _choose(classes, str, share, seed)
        or _choose(dict.fromkeys(classes, 0), str, share, seed)
    )
