"""Store the optical flow of videos, going on from where an earlier run stopped."""

import argparse
from pathlib import Path

from radnet_mm.commands._videos import (
    add_video_arguments,
    chosen_videos,
    exit_status,
    process_videos,
    refuse_writing_among,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(parser, 'annotations that name the videos')
    parser.add_argument(
        '--out', type=Path, required=True, metavar='DIR', help='gets a folder for each video'
    )
    parser.add_argument(
        '--method', help='dis_medium (default), dis_fast, dis_ultrafast or farneback'
    )


def run(args: argparse.Namespace) -> int:
    from radnet_mm.video.flow import DEFAULT_METHOD, checked_method
    from radnet_mm.video.stored_flow import extract_flow

    method = checked_method(args.method or DEFAULT_METHOD)
    refuse_writing_among(args.out, args.videos)
    paths, _ = chosen_videos(args)
    is_new = process_videos(
        lambda name, video, threads: extract_flow(video, args.out / name, method, threads),
        paths,
        args.workers,
        'Extracting flow',
    )
    kept = len(is_new) - sum(is_new.values())
    print(f'{args.out} holds {method} flow for {len(is_new)} videos ({kept} were there already).')
    return exit_status(len(is_new), paths)
