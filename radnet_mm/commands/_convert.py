"""The work of the `convert` command."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from radnet_mm.errors import InputError, some_names
from radnet_mm.files import check_outputs
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.formats.act import write_act
from radnet_mm.formats.ava import read_ava
from radnet_mm.formats.cvat import read_cvat
from radnet_mm.formats.cvat_writer import cvat_paths, write_cvat
from radnet_mm.formats.label_files import detect_format
from radnet_mm.formats.label_studio import read_label_studio
from radnet_mm.formats.limits import MAX_CLASSES, MAX_FPS, MAX_PIXELS
from radnet_mm.formats.mot import find_mot_files, read_mot
from radnet_mm.formats.multisports import write_submission
from radnet_mm.formats.reading import checked_count, located
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures import TubeSet
from radnet_mm.structures.combining import drop_below, drop_classes, merge, split_videos

logger = logging.getLogger(__name__)

_BY_SUFFIX = {'.json': 'tubes', '.pkl': 'act', '.xml': 'cvat'}
_TEST_SHARE = 0.2


def convert(args: argparse.Namespace) -> None:
    target = _check_arguments(args)
    catalog = VideoCatalog(args.videos, args.size, args.fps)
    tube_set = merge([each for path in args.inputs for each in _read(path, catalog, args)])
    checked_count(len(tube_set.classes), 'the number of classes', MAX_CLASSES)
    videos = tqdm(tube_set.videos.items(), 'Checking videos', delay=2, disable=None)
    tube_set = replace(tube_set, videos={name: catalog.complete(name, v) for name, v in videos})
    if args.videos and (absent := [name for name in tube_set.videos if name not in catalog.paths]):
        logger.warning('Not found in %s: %s.', args.videos, some_names(absent))
    tube_set = drop_classes(tube_set, args.drop_classes)
    if args.min_score is not None:
        tube_set = drop_below(tube_set, args.min_score)
    if target in ('tubes', 'act'):
        tube_set = _split(tube_set, args.test_share, args.seed)
    _write(tube_set, target, args)
    tubes = [tube for video in tube_set.videos.values() for tube in video.tubes]
    counts = {
        'videos': len(tube_set.videos),
        'tubes': len(tubes),
        'boxes': sum(len(tube.boxes) for tube in tubes),
        **{split: len(names) for split, names in tube_set.splits.items()},
    }
    print(f'Wrote {args.out}:', ', '.join(f'{what} {count:,}' for what, count in counts.items()))
    print(f'Classes: {some_names(tube_set.classes, 30)}')


def _check_arguments(args: argparse.Namespace) -> str:
    """Return the format to write."""
    check_outputs([args.out], [*args.inputs, args.classes, args.annotations])
    target = args.to or _BY_SUFFIX.get(args.out.suffix.lower())
    rules = [
        (target, f'{args.out} ends in none of {", ".join(_BY_SUFFIX)}; give --to'),
        (target != 'multisports' or args.annotations, '--to multisports needs --annotations'),
        (not args.name or len(args.inputs) == 1, '--name is for one input'),
        (args.test_share is None or 0 <= args.test_share <= 1, '--test-share is from 0 to 1'),
        (args.fps is None or 0 < args.fps <= MAX_FPS, '--fps must be positive'),
        (all(0 < side <= MAX_PIXELS for side in args.size or ()), '--size is in pixels, from 1'),
        (args.keyframe_step > 0, '--keyframe-step is 1 or more'),
    ]
    for holds, rule in rules:
        if not holds:
            raise InputError(rule)
    return str(target)


def _read(path: Path, catalog: VideoCatalog, args: argparse.Namespace) -> list[TubeSet]:
    kind = args.format or detect_format(path)
    takers = {
        'name': ('cvat', 'mot'),
        'classes': ('mot', 'yowo', 'ava', 'multisports', 'csv'),
        'action_attribute': ('cvat',),
        'time_offset': ('ava', 'csv'),
    }
    for option, kinds in takers.items():
        if getattr(args, option) and kind not in kinds:
            logger.warning('--%s has no effect on %s.', option.replace('_', '-'), path)
    if kind == 'tubes':
        return [read_tubes(path)]
    if kind == 'cvat':
        return [read_cvat(path, catalog, args.name, args.action_attribute)]
    if kind == 'label-studio':
        return [read_label_studio(path, catalog)]
    if kind == 'mot':
        files = find_mot_files(path) or [path]
        if args.name and len(files) > 1:
            raise InputError(f'--name is for one video, and {path} has {len(files)}')
        return [read_mot(file, catalog, args.name, args.classes) for file in files]
    if kind == 'yowo':
        from radnet_mm.formats.yowo import read_yowo  # It loads Numba and SciPy.

        return [read_yowo(path, catalog, args.classes)]
    in_seconds = {'ava': True, 'multisports': False}.get(kind)
    return [read_ava(path, catalog, in_seconds, args.classes, args.time_offset)]


def _split(tube_set: TubeSet, test_share: float | None, seed: int) -> TubeSet:
    splits = dict(tube_set.splits) if test_share is None else {}
    placed = set().union(*splits.values())
    unplaced = [name for name in tube_set.videos if name not in placed]
    if not unplaced or (test_share is None and tube_set.has_scores):
        return tube_set
    share = _TEST_SHARE if test_share is None else test_share
    for split, names in split_videos(tube_set, unplaced, share, seed).items():
        splits[split] = splits.get(split, []) + names
    if share and not splits['test1']:
        logger.warning('test1 is empty, since no class has a video to spare.')
    return replace(tube_set, splits=splits)


def _write(tube_set: TubeSet, target: str, args: argparse.Namespace) -> None:
    if target == 'tubes':
        write_tube_file(tube_set, args.out)
    elif target == 'act':
        write_act(tube_set, args.out)
    elif target == 'cvat':
        check_outputs(cvat_paths(tube_set, args.out).values(), args.inputs)
        write_cvat(tube_set, args.out, args.keyframe_step)
    else:
        annotations = read_tubes(args.annotations)
        with located(args.annotations):
            write_submission(tube_set, annotations, args.out)
