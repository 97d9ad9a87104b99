"""Changed copies of a data set: `videos/` and `annotations.json` in a folder."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from radnet_mm.files import check_outputs, is_replaceable, path_inside
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.formats.shakes import read_shake
from radnet_mm.motion.shake import ShakenVideo, seed_of
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.structures.combining import merge
from radnet_mm.video import VideoSource, video_writer
from radnet_mm.video.batch import Batch, Job

#: From a video's name, source and truth to the new frames and the truth on them.
_Change = Callable[[str, VideoSource, VideoTubes], tuple[Iterable[np.ndarray], VideoTubes]]

ANNOTATIONS_NAME = 'annotations.json'
_SHAKEN_KEYFRAME_INTERVAL = 16


def shake_videos(
    batch: Batch,
    out: Path,
    annotations: TubeSet | None = None,
    strength: str | float = 'strong',
    seed: int = 0,
) -> None:
    """Copy videos as a shaking camera would have filmed them; `strength` is `read_shake`'s."""
    value = read_shake(strength)

    def shake(name: str, steady: VideoSource, truth: VideoTubes) -> tuple:
        video = ShakenVideo(steady, value, seed_of(name, seed))
        return video.frames(), video.shake.tubes(truth)

    _copy(batch, out, annotations, shake, ('shake', value, seed), _SHAKEN_KEYFRAME_INTERVAL)


def repack_videos(
    batch: Batch,
    out: Path,
    annotations: TubeSet | None = None,
    short_side: int = 360,
    keyframe_interval: int = 8,
) -> None:
    """Copy videos small and with many keyframes, so that random clips are quick to decode."""

    def shrink(name: str, video: VideoSource, truth: VideoTubes) -> tuple:
        scale = min(short_side / min(video.width, video.height), 1)
        size = round(video.width * scale), round(video.height * scale)
        halved = video.reduced(size).frames()
        frames = (cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in halved)
        return frames, truth.resized(*size)

    _copy(batch, out, annotations, shrink, ('repack', short_side), keyframe_interval)


def _copy(
    batch: Batch,
    out: Path,
    annotations: TubeSet | None,
    change: _Change,
    settings: tuple,
    keyframe_interval: int,
) -> None:
    given, tube_file = annotations or TubeSet([], {}), out / ANNOTATIONS_NAME

    def output(name: str) -> Path:
        return path_inside(out / 'videos', name, '.mp4')

    def copy(name: str, video: VideoSource) -> VideoTubes:
        truth = given.videos.get(name, VideoTubes(0)).resized(video.width, video.height)
        frames, truth = change(name, video, replace(truth, width=video.width, height=video.height))
        clock = video.with_tubes() if video.fps else truth
        options: dict = dict(keyframe_interval=keyframe_interval, pixel_aspect=video.pixel_aspect)
        with video_writer(output(name), clock.fps, **options) as write:
            for number, frame in enumerate(frames):
                write(frame, None if clock.times is None else clock.seconds(number))
        # The writer adds a row or a column to an odd side.
        height, width = (side + side % 2 for side in frame.shape[:2])
        return replace(truth, width=width, height=height)

    def write(copied: Mapping[str, VideoTubes]) -> None:
        labelled = {name: copied[name] for name in copied if name in given.videos}
        parts = [replace(given, videos=labelled)]
        if tube_file.is_file() and is_replaceable(tube_file):  # Such as another split's.
            earlier = read_tubes(tube_file)
            others = set(earlier.videos).difference(copied)
            kept = {n: v for n, v in earlier.videos.items() if n in others and output(n).exists()}
            # The annotations of this run decide the split of each video that they know.
            parts += [_within(replace(earlier, videos=kept), given.videos)] if kept else []
        elif annotations is None:
            return
        write_tube_file(_within(merge(parts)), tube_file)

    check_outputs([*map(output, batch.names), tube_file], batch.paths.values())
    settings = (*settings, keyframe_interval)
    batch.run(
        Job(
            'Copying',
            copy,
            settings,
            given.videos.get,
            VideoTubes,
            output,
            out=tube_file,
            write=write,
        )
    )


def _within(tube_set: TubeSet, but: Iterable[str] = ()) -> TubeSet:
    """With only its own videos in its splits, and none of `but`."""
    listed = set(tube_set.videos).difference(but)
    splits = {key: [n for n in names if n in listed] for key, names in tube_set.splits.items()}
    return replace(tube_set, splits=splits)
