"""Count a RADNet's parameters, and its multiply-adds for one clip."""

import argparse

from radnet_mm.commands._runs import add_cfg_options, importing_stack, parse_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('config', help='a config file, or the name of a shipped one')
    add_cfg_options(parser, 'change settings of the config, as in model.clip_len=6')


def run(args: argparse.Namespace) -> None:
    with importing_stack():
        from radnet_mm.apis.inspection import count_flops
        from radnet_mm.engine.config import load_config

    cfg = load_config(args.config, parse_options(args.cfg_options))
    parameters, flops = count_flops(cfg)
    print(f'Params: {parameters / 1e6:.2f} M\nFlops: {flops / 1e9:.3f} G multiply-adds a clip')
    if cfg.model.get('recognizer') or cfg.model.get('stages'):
        print('These are of the finder alone. Its stages run for each actor, and are not counted.')
