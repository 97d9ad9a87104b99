"""Draw training clips as the model gets them: augmented, with their boxes."""

import argparse
from pathlib import Path

from radnet_mm.commands._runs import add_cfg_options, importing_stack, parse_options
from radnet_mm.commands._videos import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    parser.add_argument('--out', '--output-dir', type=Path, required=True, metavar='DIR')
    parser.add_argument('--show-number', type=positive, default=16, help='clips (default: 16)')
    add_cfg_options(parser, 'change settings of the config, as in data.videos=DIR')


def run(args: argparse.Namespace) -> None:
    with importing_stack():
        from radnet_mm.apis.inspection import draw_training_clips
        from radnet_mm.engine.config import load_config

    cfg = load_config(args.config, parse_options(args.cfg_options))
    print(f'Drew {len(draw_training_clips(cfg, args.out, args.show_number))} clips in {args.out}')
