"""Write a copy of videos and their annotations as if filmed with a shaking camera."""

import argparse

from radnet_mm.commands._videos import add_copy_arguments, batch_to_copy, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_copy_arguments(parser)
    parser.add_argument(
        '--strength',
        default='strong',
        help='mild, medium, strong (default; 1) or a number; '
        'or a camera path (.txt) or a video whose shake to replay',
    )
    parser.add_argument('--seed', type=int, default=0, help='of the camera paths (default: 0)')


def run(args: argparse.Namespace) -> int:
    from radnet_mm.jobs.copies import shake_videos

    batch, annotations = batch_to_copy(args)
    shake_videos(batch, args.out, annotations, args.strength, args.seed)
    return report(batch, args.out)
