"""Store features of long videos for proposal models, going on from where an earlier run stopped."""

import argparse
import sys

from radnet_mm.commands import _videos
from radnet_mm.commands._runs import add_cfg_options, importing_stack, parse_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        'config', help="a config with a feature_encoder, or any MMAction2 recogniser's"
    )
    _videos.add_video_arguments(
        parser, 'tube annotations that name the videos', 'DIR', 'gets NAME.npy for each video'
    )
    parser.add_argument(
        '--checkpoint', help="the encoder's weights (default: the config's); 'none' for random ones"
    )
    parser.add_argument('--stride', type=int, help='frames from one row to the next')
    parser.add_argument('--fps', type=float, help='the frame rate that videos are resampled to')
    parser.add_argument('--device', help='(default: a GPU if there is one)')
    add_cfg_options(parser, 'change settings of the config')


def run(args: argparse.Namespace) -> int:
    batch, _ = _videos.chosen_batch(args)
    with importing_stack():
        from radnet_mm.engine.features.extractor import FeatureExtractor
        from radnet_mm.engine.features.folder import extract_features
        from radnet_mm.process import keep_freed_memory

        keep_freed_memory()
        options = parse_options(args.cfg_options)
        extractor = FeatureExtractor.from_config(
            args.config, args.checkpoint, args.stride, args.fps, args.device, options
        )
    if extractor.record.encoder['weights'] is None:
        print('The encoder has random weights.', file=sys.stderr)
    extract_features(batch, extractor, args.out)
    print(f'A row of features stands for {extractor.record.seconds_per_row:.3g} s.')
    return _videos.report(batch, args.out)
