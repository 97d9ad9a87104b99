"""Saved tubes, drawn on many videos."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.files import path_inside
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.batch import Batch, Job
from radnet_mm.visualization.tubes import render_video


def draw_videos(
    batch: Batch,
    tubes: TubeSet,
    out: Path,
    min_score: float | None = None,
    classes: Collection[str] | None = None,
    actors: Collection[int] | None = None,
    truth: TubeSet | None = None,
) -> None:
    """Write each video of `batch` into `out`, with its `tubes` and any `truth` drawn in.

    Args:
        min_score: By default, the threshold of `tubes`.
        classes, actors: The only ones of `tubes` to draw.
    """
    if unknown := [name for name in classes or () if name not in tubes.classes]:
        raise InputError(f'No class {some_names(unknown)} is among {some_names(tubes.classes, 30)}')
    least, names = tubes.shown_from(min_score), tubes.classes + (truth.classes if truth else [])

    def layers(name: str) -> list[VideoTubes]:
        video = tubes.videos[name]
        own = video.with_everyone(
            tube
            for tube in (video.tubes if classes else video.everyone)
            if (not classes or names[tube.label] in classes)
            and (not actors or tube.actor in actors)
        )
        if not truth or name not in truth.videos:
            return [own]
        return [truth.videos[name].relabelled(np.arange(len(tubes.classes), len(names))), own]

    def output(name: str) -> Path:
        return path_inside(out, name, '.mp4')

    def draw(name: str, video: VideoSource) -> None:
        if not video.fps:  # Tubes may know the rate of a frame folder.
            video.fps = tubes.videos[name].fps
        render_video(output(name), video, layers(name), names, least)

    batch.run(Job('Drawing', draw, ('draw', least, names), layers, output=output))
