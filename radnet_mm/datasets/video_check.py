"""Opening a split's videos, with one report of all that are missing, unreadable or short."""

import logging
import shlex
from pathlib import Path

import cv2
import numpy as np
from mmengine.logging import print_log

from radnet_mm.errors import InputError
from radnet_mm.structures import VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.parallel import for_each_video
from radnet_mm.video.stored_flow import FlowFolder

_LINES_SHOWN = 10
_MAX_THREADS = 4  # Enough to hide a slow disk; more only contend for the interpreter.
# Pixels from keyframe to keyframe above which a clip takes over about 25 ms to decode.
_SLOW_PIXELS = 640 * 360 * 100


def where_to_get(source: str | None) -> str:
    """The advice that ends a message about missing data."""
    advice = (
        'Put the data there, set RADNET_DATA to the folder that holds the data sets, or change '
        '`data.ann_file` and `data.videos` in the config.'
    )
    return f'{source} {advice}' if source else advice


def _section(title: str, lines: list[str]) -> list[str]:
    if not lines:
        return []
    shown = [f'  {line}' for line in lines[:_LINES_SHOWN]]
    rest = len(lines) - len(shown)
    return [f'{title} ({len(lines)}):', *shown, *([f'  and {rest} more'] if rest else [])]


def open_checked(
    videos: dict[str, VideoTubes],
    paths: dict[str, Path],
    used: set[str],
    root: str,
    skip_missing: bool,
    source: str | None,
) -> dict[str, VideoSource]:
    """Open `videos`, and return those that are `used`.

    Missing and unreadable videos are an error unless `skip_missing`. A video with fewer
    frames than its labels is only named, and used as far as it goes.

    Args:
        paths: Where the videos that exist are.
        root, source: The video folder and where the data is published, for the message.
    """
    if not any(name in paths for name in videos):
        raise InputError(
            f'None of the {len(videos)} videos is in {Path(root).absolute()}. The first would be '
            f'{next(iter(videos))}, as a video file or a folder of frames. {where_to_get(source)}'
        )
    present = {name: paths[name] for name in videos if name in paths}
    workers = min(_MAX_THREADS, cv2.getNumberOfCPUs())
    opened, failures = for_each_video(lambda _, video: video, present, workers, 'Checking videos')
    missing = [name for name in videos if name not in paths]
    is_fatal = bool(missing or failures) and not skip_missing
    short = [
        f'{name}: {video.num_frames} frames, but its labels say {videos[name].num_frames}'
        for name, video in opened.items()
        if video.num_frames < videos[name].num_frames and (is_fatal or name in used)
    ]
    report = [
        *_section(f'Videos missing from {root}', missing),
        *_section('Videos that cannot be read', list(failures.values())),
        *_section('Videos cut short, which are used as far as they go', short),
    ]
    if is_fatal:
        fix = (
            'To go on with the other videos, add `--cfg-options data.skip_missing=True`, which '
            "sets TubeDataset's `skip_missing`. `radnet-mm check_dataset` lists them all."
        )
        raise InputError('\n'.join([*report, *([source] if source else []), fix]))
    if report:
        print_log('\n'.join(report), logger='current', level=logging.WARNING)
    return {name: video for name, video in opened.items() if name in used}


def open_flows(
    root: str, videos: dict[str, VideoSource], truth: dict[str, VideoTubes]
) -> dict[str, FlowFolder]:
    """Open the stored flow of `videos`, or name all that is missing, unreadable or short.

    Flow of a video that has since been replaced is left out, so it is measured on the fly.
    """
    flows, faults, stale = {}, [], []
    for name, video in videos.items():
        try:
            flow = FlowFolder(Path(root, name))
        except InputError as error:
            faults.append(str(error))
            continue
        if not flow.is_of(video):
            stale.append(name)
        # Some tools store no image for the last frame.
        elif flow.num_frames < min(video.num_frames, truth[name].num_frames) - 1:
            faults.append(f'{name}: {flow.num_frames} images for {video.num_frames} frames')
        else:
            flows[name] = flow
    store = f'Store it with `radnet-mm extract_flow VIDEO_FOLDER --out {root}`'
    if faults:
        fix = f'{store}, or set `data.flow=None` to measure it on the fly.'
        raise InputError('\n'.join([*_section('Flow that cannot be used', faults), fix]))
    if stale:
        report = _section('Videos that have changed, whose flow is now measured on the fly', stale)
        print_log('\n'.join([*report, f'{store}.']), logger='current', level=logging.WARNING)
    return flows


def warn_if_slow(videos: list[VideoSource], ann_file: str, root: str) -> None:
    """Say how to speed up training whose time would go to decoding."""
    costs = [video.width * video.height * video.keyframe_interval for video in videos]
    if np.average(costs, weights=[video.num_frames for video in videos]) > _SLOW_PIXELS:
        command = ['radnet-mm', 'repack', root, '--annotations', ann_file, '--out', 'repacked']
        message = (
            'Random clips of these videos are slow to decode, and they do not fit in cache_gb. '
            f'Train on a small copy with many keyframes instead: {shlex.join(command)}'
        )
        print_log(message, logger='current', level=logging.WARNING)
