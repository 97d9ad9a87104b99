"""Store features of long videos for proposal models, going on from where an earlier run stopped."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands._runs import add_cfg_options, importing_stack, parse_options
from radnet_mm.commands._videos import (
    add_video_arguments,
    chosen_videos,
    exit_status,
    process_videos,
)
from radnet_mm.errors import InputError

if TYPE_CHECKING:
    from radnet_mm.apis.feature_extractor import FeatureExtractor
    from radnet_mm.formats.features import FeatureRecord
    from radnet_mm.video import VideoSource


def _shard(text: str) -> slice:
    parts = re.fullmatch(r'(\d+)/(\d+)', text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise argparse.ArgumentTypeError(f'{text!r} is not I/N with I from 1 to N')
    return slice(int(parts[1]) - 1, None, int(parts[2]))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'config', help="a config with a feature_encoder, or any MMAction2 recogniser's"
    )
    add_video_arguments(parser, 'tube annotations that name the videos')
    parser.add_argument(
        '--out', type=Path, required=True, metavar='DIR', help='gets NAME.npy for each video'
    )
    parser.add_argument(
        '--checkpoint', help="the encoder's weights (default: the config's); 'none' for random ones"
    )
    parser.add_argument('--stride', type=int, help='frames from one row to the next')
    parser.add_argument('--fps', type=float, help='the frame rate that videos are resampled to')
    parser.add_argument(
        '--shard', type=_shard, default='1/1', metavar='I/N', help='do the Ith of N parts'
    )
    parser.add_argument('--device', help='(default: a GPU if there is one)')
    add_cfg_options(parser, 'change settings of the config')


def run(args: argparse.Namespace) -> int:
    paths = dict(sorted(chosen_videos(args)[0].items())[args.shard])
    if not paths:
        print('This shard has no videos.')
        return 0
    with importing_stack():
        extractor = _build_extractor(args)
    _claim_folder(args.out, extractor.record)

    def extract(name: str, video: 'VideoSource', threads: int) -> bool:
        path = args.out / f'{name}.npy'
        if is_new := not path.exists():
            extractor.write(video, path)
        return is_new

    # On a CPU the encoder takes all the cores; a GPU needs them all to decode.
    workers = args.workers or (1 if extractor.device.type == 'cpu' else None)
    is_new = process_videos(extract, paths, workers, 'Extracting features')
    print(
        f'{args.out} holds a row for each {extractor.record.seconds_per_row:.3g} s of '
        f'{len(is_new)} videos ({len(is_new) - sum(is_new.values())} were there already).'
    )
    return exit_status(len(is_new), paths)


def _build_extractor(args: argparse.Namespace) -> 'FeatureExtractor':
    from radnet_mm.apis.feature_extractor import FeatureExtractor, encoder_settings
    from radnet_mm.engine.config import load_config, reporting_mistakes, resolve_references
    from radnet_mm.hardware import keep_freed_memory

    keep_freed_memory()
    cfg = resolve_references(load_config(args.config, parse_options(args.cfg_options)))
    settings = encoder_settings(cfg)
    for key in ('stride', 'fps'):
        if getattr(args, key) is not None:
            settings['clips'][key] = getattr(args, key)
    settings['weights'] = args.checkpoint or settings.get('weights')
    if settings['weights'] is None:
        raise InputError(f'{cfg.filename} names no weights for the encoder; give --checkpoint')
    if settings['weights'] == 'none':
        print('The encoder has random weights.', file=sys.stderr)
        settings['weights'] = None
    with reporting_mistakes(cfg.filename):
        return FeatureExtractor(**settings, device=args.device)


def _claim_folder(folder: Path, record: 'FeatureRecord') -> None:
    """Record the encoder, and never mix its features with those of another."""
    from radnet_mm.formats.features import RECORD_NAME, find_features, find_record

    def identity(each: 'FeatureRecord') -> 'FeatureRecord':
        return replace(each, encoder={**each.encoder, 'weights': None})

    if folder.exists() and find_features(folder):
        earlier = find_record(folder) if (folder / RECORD_NAME).exists() else None
        if earlier is None or identity(earlier) != identity(record):
            raise InputError(f'{folder} holds features made in another way; choose another --out')
    record.write(folder)
