"""Write a small copy of long or large videos and their annotations, which trains much faster."""

import argparse

from radnet_mm.commands._videos import add_copy_arguments, batch_to_copy, positive, report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_copy_arguments(parser)
    parser.add_argument(
        '--short-side', type=positive, default=360, help='at most, in pixels (default: 360)'
    )
    parser.add_argument(
        '--keyframe-interval', type=positive, default=8, help='in frames (default: 8)'
    )


def run(args: argparse.Namespace) -> int:
    from radnet_mm.jobs.copies import repack_videos

    batch, annotations = batch_to_copy(args)
    repack_videos(batch, args.out, annotations, args.short_side, args.keyframe_interval)
    return report(batch, args.out)
