"""Write a copy of videos and their annotations as if filmed with a shaking camera."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands._outputs import refuse_overwriting
from radnet_mm.commands._videos import (
    add_video_arguments,
    chosen_videos,
    exit_status,
    process_videos,
    refuse_writing_among,
)

if TYPE_CHECKING:
    from radnet_mm.structures import VideoTubes
    from radnet_mm.video import VideoSource


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(parser, 'annotations whose boxes are moved with the picture')
    parser.add_argument(
        '--out', type=Path, required=True, metavar='DIR', help='gets videos/ and annotations.json'
    )
    parser.add_argument(
        '--strength', default='strong', help='mild, medium, strong (default; 1) or a number'
    )
    parser.add_argument('--seed', type=int, default=0, help='of the camera paths (default: 0)')


def run(args: argparse.Namespace) -> int:
    from radnet_mm.formats import write_tube_file
    from radnet_mm.motion.shake import ShakenVideo, seed_of, strength_value
    from radnet_mm.structures import TubeSet
    from radnet_mm.video import write_video

    strength = strength_value(args.strength)
    refuse_writing_among(args.out / 'videos', args.videos)
    paths, annotations = chosen_videos(args)
    outputs = {name: args.out / 'videos' / f'{name}.mp4' for name in paths}
    tube_file = args.out / 'annotations.json'
    refuse_overwriting([*outputs.values(), tube_file], [*paths.values(), args.annotations])

    def write_copy(name: str, steady: VideoSource, threads: int) -> VideoTubes | None:
        video = ShakenVideo(steady, strength, seed_of(name, args.seed))
        write_video(outputs[name], video.frames(), video.fps)
        if annotations is None or name not in annotations.videos:
            return None
        # The writer adds a row or a column to an odd side.
        width, height = (side + side % 2 for side in (video.width, video.height))
        return replace(video.shake.tubes(annotations.videos[name]), width=width, height=height)

    copied = process_videos(write_copy, paths, args.workers, 'Shaking')
    if annotations is not None:
        videos = {name: truth for name, truth in copied.items() if truth is not None}
        splits = {
            split: [name for name in names if name in videos]
            for split, names in annotations.splits.items()
        }
        write_tube_file(TubeSet(annotations.classes, videos, splits), tube_file)
    print(f'Wrote {len(copied)} shaken videos to {args.out}.')
    return exit_status(len(copied), paths)
