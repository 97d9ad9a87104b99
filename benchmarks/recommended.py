"""Trained models through the inferencer on JHMDB's videos, against the plain paper-size RADNet."""

import os
from pathlib import Path

import numpy as np

from benchmarks._radnet import VIDEO, plain_clips_a_second, read_chunks, untrained
from benchmarks._timing import best_seconds, row
from radnet_mm.apis import RADNetInferencer
from radnet_mm.video import find_videos, open_video

_ONE_VIDEO_IN = 80


def measure(shared: Path) -> list[dict]:
    """The second stage's work depends on the actors that are found, so it needs real weights."""
    names = os.environ.get('RADNET_RECOMMENDED')
    if not names:
        return []
    paths = sorted(find_videos([shared / 'data/jhmdb/videos']).values())[::_ONE_VIDEO_IN]
    frames = sum(open_video(path).num_frames for path in paths)
    paper = untrained('radnet_r50_ucf24.py')
    clips = np.concatenate(list(read_chunks(paper, shared / VIDEO, 1)))
    plain = plain_clips_a_second(paper, clips, (2, 4))
    rows = []
    for name in names.split(os.pathsep):
        detect = RADNetInferencer(weights=name, device='cpu', show_progress=False).detect
        detect(paths[0])
        rate = frames / best_seconds(lambda detect=detect: list(map(detect, paths)), 1, False)
        detail = f'{rate:.0f} against {plain:.2f} frames/s'
        rows.append(row(f'{Path(name).name}, against plain', rate / plain, 'x', 1, detail=detail))
    return rows
