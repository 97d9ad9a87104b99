"""Open many videos at once, and collect every failure."""

from pathlib import Path

import cv2

from radnet_mm.video.parallel import for_each_video
from radnet_mm.video.source import VideoSource

_MAX_THREADS = 4  # Enough to hide a slow disk; more only contend for the interpreter.


def open_videos(paths: dict[str, Path]) -> tuple[dict[str, VideoSource], dict[str, str]]:
    """Return the sources that open, with their frames counted, and why each other one does not."""
    workers = min(_MAX_THREADS, cv2.getNumberOfCPUs())
    return for_each_video(lambda _, video: video, paths, workers, 'Checking videos')
