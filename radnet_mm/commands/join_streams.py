"""Make one two-stream checkpoint from an RGB and a flow checkpoint."""

import argparse
from pathlib import Path

from radnet_mm.files import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('rgb', help="the RGB stream's checkpoint")
    parser.add_argument('flow', help="the flow stream's checkpoint")
    parser.add_argument('--out', type=Path, required=True, help='the checkpoint to write')
    parser.add_argument(
        '--fusion',
        choices=['mean', 'geometric'],
        default='mean',
        help="of the streams' scores (default: mean, as in the paper)",
    )


def run(args: argparse.Namespace) -> None:
    check_outputs([args.out], [Path(args.rgb), Path(args.flow)])
    from radnet_mm.engine.checkpoint.join_streams import join_streams

    join_streams(args.rgb, args.flow, args.out, args.fusion)
    print(f'Wrote {args.out}')
