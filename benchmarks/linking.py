"""The linker against its plain form, and the wait for Numba on a first run."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks._timing import row
from benchmarks._tubes import cpu_seconds
from radnet_mm.geometry.linking import LinkSettings
from reference import linking as plain

_FIRST_LINK = """
import numpy as np
from radnet_mm.geometry.frame_detections import FrameDetections
from radnet_mm.geometry.linking import LinkSettings
LinkSettings(top_k=10).start(1, 2).finish(1)
FrameDetections(2).finish(1)
"""


def measure(shared: Path) -> list[dict]:
    arrays = np.load(shared / 'reference/linking/tubelets.npz')
    names = [key.removesuffix('.boxes') for key in arrays if key.endswith('.boxes')]
    videos = []
    for name in names:
        boxes, scores = arrays[f'{name}.boxes'], arrays[f'{name}.scores']
        starts, count, span, _ = boxes.shape
        videos.append((boxes, scores, np.full(starts, count), starts + span - 1))
    settings = LinkSettings(top_k=10)

    def link(chunk: int) -> int:
        tubes = []
        for boxes, scores, counts, num_frames in videos:
            linker = settings.start(scores.shape[2], boxes.shape[2])
            for first in range(0, len(boxes), chunk):
                tubes += linker.push(*(x[first : first + chunk] for x in (boxes, scores, counts)))
            tubes += linker.finish(num_frames)
        return len(tubes)

    ours, found = cpu_seconds(lambda: link(16), repeats=5)
    singly, _ = cpu_seconds(lambda: link(1), repeats=3)
    theirs, tubes = cpu_seconds(lambda: [plain.link(*video, settings) for video in videos])
    if found != sum(map(len, tubes)):
        raise RuntimeError('The two linkers disagree')
    starts = sum(len(video[0]) for video in videos)
    detail = (
        f'{starts / ours:,.0f} start frames a second ({starts / singly:,.0f} pushed one by one), '
        f'plain {starts / theirs:.0f}'
    )
    files = [shared / f'reference/scoring/{name}.json' for name in ('annotations', 'results')]
    return [
        row('Linking the reference tubelets', theirs / ours, 'x plain', 100, detail=detail),
        _first_run('First use of the linker and NMS', '-c', _FIRST_LINK),
        _first_run('First run of score', '-m', 'radnet_mm', 'score', *map(str, files)),
    ]


def _first_run(work: str, *arguments: str) -> dict:
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start = time.perf_counter()
            env = os.environ | {'NUMBA_CACHE_DIR': cache}
            subprocess.run([sys.executable, *arguments], env=env, check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
    return row(work, seconds[0], 's', detail=f'a new process, compiling; later {seconds[1]:.1f} s')
