"""Store the optical flow of videos, going on from where an earlier run stopped."""

import argparse

from radnet_mm.commands import _videos


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _videos.add_video_arguments(
        parser, 'annotations that name the videos', 'DIR', 'gets a folder for each video'
    )
    parser.add_argument(
        '--method', help='dis_medium (default), dis_fast, dis_ultrafast or farneback'
    )


def run(args: argparse.Namespace) -> int:
    from radnet_mm.video.flow import DEFAULT_METHOD
    from radnet_mm.video.stored_flow import extract_flow

    _videos.refuse_writing_among(args.out, args.videos)
    batch, _ = _videos.chosen_batch(args)
    extract_flow(batch, args.out, args.method or DEFAULT_METHOD)
    return _videos.report(batch, args.out)
