"""Write a small copy of long or large videos and their annotations, which trains much faster."""

import argparse

from radnet_mm.commands._copies import add_copy_arguments, write_copy
from radnet_mm.commands._videos import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_copy_arguments(parser)
    parser.add_argument(
        '--short-side', type=positive, default=360, help='at most, in pixels (default: 360)'
    )
    parser.add_argument(
        '--keyframe-interval', type=positive, default=8, help='in frames (default: 8)'
    )


def run(args: argparse.Namespace) -> int:
    import cv2

    from radnet_mm.structures import VideoTubes
    from radnet_mm.video import VideoSource

    def shrink(name: str, video: VideoSource, truth: VideoTubes) -> tuple:
        scale = min(args.short_side / min(video.width, video.height), 1)
        size = round(video.width * scale), round(video.height * scale)
        frames = (cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in video.frames())
        return frames, truth.resized(*size)

    return write_copy(args, shrink, args.keyframe_interval)
