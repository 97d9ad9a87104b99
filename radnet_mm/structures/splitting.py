"""The one splitter, which keeps videos from training for testing or for validation."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping

from radnet_mm.structures.tubes import VideoTubes

_DATA_SET_CLIP = re.compile(
    r'_c\d{2,3}$'  # UCF101's v_Diving_g08_c01, and MultiSports' v_SOURCE_c001.
    r'|_[fuhl]_[cn]m_np\d+_(fr|ba|le|ri)_(goo|med|bad)_\d+$'  # HMDB's tags and clip number.
)
_PART = re.compile(
    r'(^|[-_ .(]+|(?<=\d))(clip|part|pt|seg|segment|chunk|scene|trim)[-_ .]?\d+(?![a-z\d])',
    re.IGNORECASE,
)


def source_of(name: str, classes: Collection[str] = ()) -> str:
    """The recording that a clip was cut from, as far as its name shows.

    A folder or file that is named after one of `classes` says nothing of the recording.

    Example:
        >>> source_of('wave/match1_clip03', ['wave']), source_of('day2/part1')
        ('match1', 'day2')
    """
    *folders, last = name.split('/')
    if _DATA_SET_CLIP.search(name) or not (part := _PART.search(last)):
        return _DATA_SET_CLIP.sub('', name)
    actions = {each.casefold() for each in classes}
    folders = [folder for folder in folders if folder.casefold() not in actions]
    if stem := last[: part.start()]:
        return name if stem.casefold() in actions else '/'.join([*folders, stem])
    # A numbered folder, such as match1, is a recording; others just hold clips.
    return '/'.join(folders) if folders and re.search(r'\d', folders[-1]) else name


def split_videos(
    videos: Mapping[str, VideoTubes],
    share: float,
    seed: int = 0,
    recording_of: Callable[[str], str] = source_of,
    placed: Mapping[str, bool] | None = None,
) -> set[str]:
    """Choose about `share` of the videos, in whole recordings, whatever order they come in.

    Each recording draws a lot from its name and the seed, and low lots are chosen. A class is
    always left a recording, and one that has several also gives one.

    Args:
        placed: For a set that may grow: whether each video that already has a side was chosen.
            Those stay, and lots below `share` are chosen, which other videos do not change.
            Without it, each class gives its lowest lots until the share is met.
    """
    members = defaultdict(list)
    for name in sorted(videos):
        members[recording_of(name)].append(name)
    lots = {key: _lot(key, seed) for key in members}
    recordings = {key: members[key] for key in sorted(members, key=lots.__getitem__)}
    if placed is None:
        chosen = _meet_share(recordings, videos, share)
    else:
        fixed = {recording_of(name): side for name, side in placed.items()}
        chosen = {key for key in recordings if fixed.get(key, lots[key] < share)}
        if 0 < share < 1:
            chosen = _cover_classes(chosen, recordings, videos, fixed)
    return {name for key in chosen for name in recordings[key]}


def _lot(recording: str, seed: int) -> float:
    """From 0 to 1. A hash is the same under every version of NumPy and Python."""
    digest = hashlib.sha256(f'{seed}/{recording}'.encode(errors='surrogateescape')).digest()
    return int.from_bytes(digest[:6], 'big') / 256**6


def _main_class(video: VideoTubes) -> int:
    frames: Counter[int] = Counter()
    for tube in video.tubes:
        frames[tube.label] += len(tube.boxes)
    return max(sorted(frames), key=frames.__getitem__, default=-1)


def _meet_share(
    recordings: dict[str, list[str]], videos: Mapping[str, VideoTubes], share: float
) -> set[str]:
    sizes = {key: len(names) for key, names in recordings.items()}
    by_class = defaultdict(list)
    for key, names in recordings.items():
        by_class[_main_class(videos[names[0]])].append(key)
    chosen = set()
    owed = 0.0  # Carried from class to class, so that rounding does not add up.
    for _, candidates in sorted(by_class.items()):
        owed += share * sum(sizes[key] for key in candidates)
        candidates.pop()
        # The smallest of a few goes first, since every class gives one whatever its share.
        candidates[:3] = sorted(candidates[:3], key=sizes.__getitem__)
        for position, key in enumerate(candidates):
            if position == 0 or sizes[key] < 2 * owed:
                chosen.add(key)
                owed -= sizes[key]
    return chosen


def _cover_classes(
    chosen: set[str],
    recordings: dict[str, list[str]],
    videos: Mapping[str, VideoTubes],
    fixed: Collection[str],
) -> set[str]:
    """Move the fewest recordings, and none that is `fixed`, to have each class on both sides."""
    chosen = set(chosen)
    labels = {
        key: {tube.label for name in names for tube in videos[name].tubes}
        for key, names in recordings.items()
    }
    every = set().union(*labels.values())
    holders = {label: [key for key in labels if label in labels[key]] for label in every}
    rarest_first = sorted(holders.values(), key=lambda keys: (len(keys), keys))
    for keys in rarest_first:
        if chosen.issuperset(keys):
            chosen.difference_update([key for key in keys if key not in fixed][-1:])
    for keys in rarest_first:
        for key in keys if chosen.isdisjoint(keys) else ():
            if key not in fixed and all({*holders[n]} - chosen - {key} for n in labels[key]):
                chosen.add(key)
                break
    return chosen
