"""The best segments of many videos, cut out as videos of their own."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from radnet_mm.files import is_replaceable, path_inside
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import VideoSource
from radnet_mm.video.batch import Batch, Job
from radnet_mm.video.part import VideoPart
from radnet_mm.video.writer import writer_like

# A clip is mostly new, and not far weaker than its video's best.
_MAX_REPEATED = 0.3
_MIN_SHARE_OF_BEST = 0.25
_CLIP_NAME = re.compile(r'\d+_.*\d-[\d.]+s\.mp4')


def count_strong(segments: VideoSegments) -> int:
    scores = np.asarray(segments.scores)
    return int(np.count_nonzero(scores >= _MIN_SHARE_OF_BEST * scores.max(initial=0)))


def best_distinct(segments: VideoSegments) -> VideoSegments:
    """The segments that deserve a clip, best first."""
    ranked = segments.best_first()
    kept: list[int] = []
    for index in range(count_strong(ranked)):
        (start, end), (starts, ends) = ranked.times[index], ranked.times[kept].T
        shared = np.minimum(end, ends) - np.maximum(start, starts)
        if (shared <= _MAX_REPEATED * np.minimum(end - start, ends - starts)).all():
            kept.append(index)
    return ranked.take(np.array(kept, int))


def cut_clips(
    batch: Batch,
    found: Mapping[str, VideoSegments],
    classes: Sequence[str],
    out: Path,
    fps: float | None = None,
) -> None:
    """Write `out/VIDEO/01_LABEL_START-ENDs.mp4`, with sound. `fps` serves frame folders."""

    def folder(name: str) -> Path:
        return path_inside(out, name, '')

    def cut(name: str, video: VideoSource) -> None:
        if not video.fps:
            video.fps = fps
        folder(name).mkdir(parents=True, exist_ok=True)
        for earlier in folder(name).iterdir():
            if _CLIP_NAME.fullmatch(earlier.name) and is_replaceable(earlier):
                earlier.unlink()
        best = best_distinct(found[name])
        for index, (start, end) in enumerate(best.times):
            label = '' if best.labels is None else classes[best.labels[index]][:50]
            words = [f'{index + 1:02}', *re.findall(r'\w+', label), f'{start:.1f}-{end:.1f}s.mp4']
            part = VideoPart.between(video, start, end)
            with writer_like(folder(name) / '_'.join(words), part, sound=True) as write:
                for frame in part.frames():
                    write(frame)

    batch.run(Job('Cutting', cut, ('clips', list(classes)), found.get, output=folder))
