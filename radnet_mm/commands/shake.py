"""Write a copy of videos and their annotations as if filmed with a shaking camera."""

import argparse

from radnet_mm.commands._copies import add_copy_arguments, write_copy

_KEYFRAME_INTERVAL = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_copy_arguments(parser)
    parser.add_argument(
        '--strength', default='strong', help='mild, medium, strong (default; 1) or a number'
    )
    parser.add_argument('--seed', type=int, default=0, help='of the camera paths (default: 0)')


def run(args: argparse.Namespace) -> int:
    from radnet_mm.motion.shake import ShakenVideo, seed_of, strength_value
    from radnet_mm.structures import VideoTubes
    from radnet_mm.video import VideoSource

    strength = strength_value(args.strength)

    def shake(name: str, steady: VideoSource, truth: VideoTubes) -> tuple:
        video = ShakenVideo(steady, strength, seed_of(name, args.seed))
        return video.frames(), video.shake.tubes(truth)

    return write_copy(args, shake, _KEYFRAME_INTERVAL)
