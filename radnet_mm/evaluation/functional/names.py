"""Pairs the classes, videos and splits that results and users name with the annotations' own."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from radnet_mm.errors import InputError, some_names

_TEST_SPLITS = ('test1', 'test', 'testing', 'validation', 'val')
# The evaluators of ActivityNet and THUMOS14 drop these.
_VIDEO_AFFIXES = re.compile(r'^v_|\.(?i:mp4|avi|mkv|webm|mov|mpe?g)$')


def _without_case_or_spacing(name: str) -> str:
    return re.sub(r'[\s_-]', '', name).casefold()


def _pair(
    given: Collection[str], known: Collection[str], key: Callable[[str], str]
) -> dict[str, str]:
    """The known name for each given one: the same, or the only one on each side with its key."""
    by_key = {key(name): name for name in known}
    ours, theirs = Counter(map(key, given)), Counter(map(key, known))
    alike = {name: by_key[key(name)] for name in given if ours[key(name)] == theirs[key(name)] == 1}
    return alike | {name: name for name in set(given) & set(known)}


def pair_videos(given: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The annotations' name for each given video that they have."""
    return _pair(given, known, lambda name: _VIDEO_AFFIXES.sub('', name))


def pair_classes(given: Sequence[str], known: Sequence[str], ignore_unknown: bool) -> np.ndarray:
    """Each given class's index among the known ones, or -1."""
    pairs = _pair(given, known, _without_case_or_spacing)
    unknown = [name for name in given if name not in pairs]
    if unknown and not ignore_unknown:
        raise InputError(
            f'the annotations lack these classes: {some_names(unknown)}. '
            f'They have {some_names(known)}. To score only those, add --ignore-unknown-classes'
        )
    return np.array([known.index(pairs[name]) if name in pairs else -1 for name in given], np.int64)


def choose_split(
    splits: Mapping[str, list[str]], videos: Collection[str], wanted: str | None
) -> tuple[str, list[str]]:
    """The name and videos of a split or of 'all'; by default of the test split, if any."""
    candidates = [wanted] if wanted else _TEST_SPLITS
    pairs = _pair(candidates, splits, _without_case_or_spacing)
    if chosen := next((pairs[name] for name in candidates if name in pairs), None):
        return chosen, splits[chosen]
    if wanted == 'all' or not (wanted or splits):
        return 'all', list(videos)
    choices = ', '.join([*splits, 'all'])
    raise InputError(f'there is no split {candidates[0]!r}; give --split one of {choices}')
