"""The splits of labels: those that they come with, and those that are dealt."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file, state_path
from radnet_mm.formats.notes import note
from radnet_mm.formats.readers import open_tubes
from radnet_mm.formats.reading import PathLike, decode_json
from radnet_mm.structures import TubeSet
from radnet_mm.structures.splitting import source_of, split_videos

SPLITS = {'train': 'train1', 'training': 'train1', 'test': 'test1', 'testing': 'test1'}
SPLITS |= dict.fromkeys(('val', 'valid', 'validation'), 'val1')
_TEST_SHARE = 0.2


def split_named(text: str) -> str | None:
    """The split that a word of `text` names, as in `ava_val_v2.2` or `trainlist`, if one does."""
    words = re.findall('[a-z]+', text.casefold())
    found = {SPLITS.get(re.sub('(list|set)$', '', word)) for word in words} - {None}
    return found.pop() if len(found) == 1 else None


def by_split(subsets: dict[str, str]) -> dict[str, list[str]]:
    """The splits, from the subset that the labels give each video."""
    splits: dict[str, list[str]] = {}
    for name, subset in subsets.items():
        if split := split_named(subset):
            splits.setdefault(split, []).append(name)
        elif subset.casefold() not in ('', 'default'):
            note('Subsets other than train, val and test are no split', f'{name!r} in {subset!r}')
    return splits


def with_named_splits(tube_set: TubeSet, path: Path) -> TubeSet:
    """Give annotations that state no splits those that their file or folders are named after."""
    if tube_set.splits or tube_set.has_scores:
        return tube_set
    folder_names = SPLITS.keys() - {name.casefold() for name in tube_set.classes}
    subsets = {}
    for name in tube_set.videos:
        *folders, last = name.casefold().split('/')
        folders = [*folders, path.absolute().parent.name.casefold()]
        named = [folder for folder in folders if folder in folder_names]
        is_videos_name = len(tube_set.videos) == 1 and re.match(
            rf'{re.escape(last)}(?![a-z])', path.stem.casefold()
        )
        if split_named(path.stem) and not is_videos_name:
            named.insert(0, path.stem)
        subsets[name] = next(iter(named), '')
    splits = by_split(subsets)
    for split in splits:
        note(
            f'Videos are in {split}, as their file or folder is named; see --test-share', str(path)
        )
    return replace(tube_set, splits=splits)


def split_labels(
    tube_set: TubeSet, test_share: float | None = None, seed: int = 0, out: PathLike | None = None
) -> TubeSet:
    """Deal annotated videos that are in no split into `train1` and `test1`, by recording.

    Args:
        test_share: Discard any splits, and test on this share. By default it is a fifth.
        out: The file that the result will be written to. Videos keep the sides that they were
            dealt, with this share and seed, for any file in its folder.
    """
    share = _TEST_SHARE if test_share is None else test_share
    if not 0 <= share <= 1:
        raise InputError('--test-share is from 0 to 1')
    given = tube_set.splits if test_share is None else {}
    placed = set().union(*given.values())
    free = sorted(name for name in tube_set.videos if name not in placed)
    if not free or (test_share is None and tube_set.has_scores):
        return tube_set
    recording_of = partial(source_of, classes=tube_set.classes)
    splits: dict[str, list[str]] = {'train1': [], 'test1': []}
    for split, names in given.items():
        recordings = set(map(recording_of, names))
        splits[split] = names + [name for name in free if recording_of(name) in recordings]
    placed = set().union(*splits.values())
    free = [name for name in free if name not in placed]

    memory = state_path(Path(out).with_name('splits'), 'sides') if out else None
    deals = _earlier_deals(memory, out if test_share is None and not seed else None)
    earlier = deals.setdefault(f'{float(share)} {seed}', {})
    sides = {name: split == 'test1' for split in ('train1', 'test1') for name in splits[split]}
    videos = {name: tube_set.videos[name] for name in [*sides, *free]}
    tested = split_videos(videos, share, seed, recording_of, earlier | sides)
    for name in free:
        splits['test1' if name in tested else 'train1'].append(name)
        earlier[name] = name in tested
    if memory:
        with atomic_file(memory) as partial_file:
            partial_file.write_bytes(msgspec.json.encode(deals))
    if free and test_share is None:
        note(f'Videos that had no split were dealt by recording, about {share:.0%} to test1')
    if share and not splits['test1']:
        note('test1 is empty, since no class has a new recording to spare; edit "splits"')
    return replace(tube_set, splits=splits)


def _earlier_deals(memory: Path | None, out: PathLike | None) -> dict[str, dict[str, bool]]:
    """For each share and seed, which videos were dealt to the test. Failing that, as `out` has."""
    with suppress(OSError, InputError, msgspec.DecodeError):
        if memory and memory.exists():
            return decode_json(memory.read_bytes(), dict[str, dict[str, bool]])
        splits = open_tubes(out).splits if out else {}
        sides = {
            name: key == 'test1' for key in ('train1', 'test1') for name in splits.get(key, ())
        }
        return {f'{_TEST_SHARE} 0': sides}
    return {}
