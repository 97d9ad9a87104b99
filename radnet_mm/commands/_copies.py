"""What the commands that write a changed copy of a data set share."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from radnet_mm.commands import _videos
from radnet_mm.files import check_outputs

if TYPE_CHECKING:
    import numpy as np

    from radnet_mm.structures import VideoTubes
    from radnet_mm.video import VideoSource

    #: From a video's name, source and truth to the new frames and the truth on them.
    Change = Callable[[str, VideoSource, VideoTubes], tuple[Iterable[np.ndarray], VideoTubes]]


def add_copy_arguments(parser: argparse.ArgumentParser) -> None:
    _videos.add_video_arguments(parser, 'annotations whose boxes are moved with the picture')
    parser.add_argument(
        '--out', type=Path, required=True, metavar='DIR', help='gets videos/ and annotations.json'
    )


def write_copy(args: argparse.Namespace, change: Change, keyframe_interval: int) -> int:
    """Write each changed video and their annotations, and return the exit status."""
    from radnet_mm.formats import write_tube_file
    from radnet_mm.structures import TubeSet, VideoTubes
    from radnet_mm.video import video_writer

    _videos.refuse_writing_among(args.out / 'videos', args.videos)
    paths, annotations = _videos.chosen_videos(args)
    known = annotations.videos if annotations else {}
    outputs = {name: args.out / 'videos' / f'{name}.mp4' for name in paths}
    tube_file = args.out / 'annotations.json'
    check_outputs([*outputs.values(), tube_file], [*paths.values(), args.annotations])

    def copy(name: str, video: VideoSource, threads: int) -> VideoTubes:
        truth = known.get(name, VideoTubes(video.num_frames)).resized(video.width, video.height)
        frames, truth = change(name, video, replace(truth, width=video.width, height=video.height))
        fps = video.fps or truth.fps
        with video_writer(outputs[name], fps, keyframe_interval=keyframe_interval) as write:
            for frame in frames:
                write(frame)
        # The writer adds a row or a column to an odd side.
        height, width = (side + side % 2 for side in frame.shape[:2])
        return replace(truth, width=width, height=height)

    copied = _videos.process_videos(copy, paths, args.workers, 'Writing videos')
    if annotations is not None:
        videos = {name: truth for name, truth in copied.items() if name in known}
        splits = {
            split: [name for name in names if name in videos]
            for split, names in annotations.splits.items()
        }
        write_tube_file(TubeSet(annotations.classes, videos, splits), tube_file)
    print(f'Wrote {len(copied)} videos to {args.out}.')
    return _videos.exit_status(len(copied), paths)
