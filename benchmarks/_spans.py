"""`pairs_50salads.py` over seeds: `python -m benchmarks._spans [--test] [--noise 0.5]`.

By default it is cross-validated on the 40 training videos, in the data set's own four folds.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from mmengine.registry import init_default_scope

from benchmarks._salads import bmn_model, recall, videos_of
from radnet_mm.commands._runs import add_cfg_options, parse_options
from radnet_mm.engine import train
from radnet_mm.engine.config import load_config
from radnet_mm.formats.activitynet import write_annotations
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.structures.segments import SegmentSet

CONFIG = 'pairs_50salads.py'
_WIDE = 512


def widened(features: Path, noise: float, folder: Path) -> dict:
    """Options for a seeded mixture of the rows, with noise of `noise` times their deviation."""
    rng = np.random.default_rng(0)
    rows = {path.name: np.load(path) for path in sorted(features.glob('*.npy'))}
    every = np.concatenate(list(rows.values()))
    mixture = rng.standard_normal((every.shape[1], _WIDE))
    deviation = noise * (every @ mixture).std(0).mean()
    for name, own in rows.items():
        wide = own @ mixture + deviation * rng.standard_normal((len(own), _WIDE))
        np.save(folder / name, wide.astype(np.float32))
    return {'data.place.features': str(folder), 'model.in_channels': _WIDE}


def folds(ann_file: str, folder: Path) -> list[dict]:
    """Options that hold out each fold of the training videos."""
    labels, options = read_segments(ann_file), []
    names = labels.splits['training']
    videos = {name: labels.videos[name] for name in names}
    for fold in sorted({name.partition('_')[0] for name in names}):
        held = [name for name in names if name.startswith(fold)]
        splits = dict(training=sorted({*names} - {*held}), validation=held)
        write_annotations(SegmentSet(labels.classes, videos, splits), folder / f'{fold}.json')
        options.append({'data.ann_file': str(folder / f'{fold}.json')})
    return options


def measure(options: dict, seed: int, folder: Path) -> dict:
    quiet = {'log_level': 'ERROR', 'default_hooks.checkpoint': None}
    start = time.process_time()
    model = train(CONFIG, options | quiet, work_dir=folder / 'run', seed=seed).eval()
    seconds = dict(training_seconds=time.process_time() - start)
    videos = videos_of(CONFIG, 'test', options)
    model.propose(videos[0].rows, 1)  # It loads the compiled kernels.
    start = time.process_time()
    found = {each.name: model.propose(each.rows, 1, each.duration) for each in videos}
    return recall(videos, found) | seconds | dict(seconds=time.process_time() - start)


def bmn_seconds() -> float:
    """Of the network alone, which takes as long untrained."""
    model, videos = bmn_model().eval(), videos_of(CONFIG, 'test')
    start = time.process_time()
    for video in videos:
        model.scan(video.rows)
    return time.process_time() - start


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--test', action='store_true', help='train on all 40, and score the 10')
    parser.add_argument('--seeds', type=int, nargs='+', default=[0, 1, 2])
    parser.add_argument('--noise', type=float, help=f'mix the rows into {_WIDE} noisy channels')
    parser.add_argument('--time-bmn', action='store_true', help='on the 10 test videos')
    add_cfg_options(parser, 'change settings of the config')
    args = parser.parse_args(arguments)
    init_default_scope('radnet_mm')
    options = parse_options(args.cfg_options)
    data = load_config(CONFIG, options).data
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if args.noise is not None:
            options |= widened(Path(data.place.features), args.noise, folder)
        splits = [{}] if args.test else folds(data.ann_file, folder)
        runs = [measure(options | split, seed, folder) for seed in args.seeds for split in splits]
    row = {key: np.mean([run[key] for run in runs]).round(2) for key in runs[0]}
    row['AUC of each run'] = [round(run['AUC'], 1) for run in runs]
    if args.time_bmn:
        row['BMN seconds'] = round(bmn_seconds(), 2)
    print(json.dumps(row), flush=True)


if __name__ == '__main__':
    main()
