"""What measuring and using the camera's motion adds to the compact model, video file to tubes."""

import os
import tempfile
import time
from pathlib import Path

from benchmarks._timing import row
from benchmarks.detect import untrained_checkpoint
from radnet_mm.apis import RADNetInferencer
from radnet_mm.video import find_videos

_ONE_VIDEO_IN = 50
_MOVING = ('data/tracks/videos/otb_BlurBody.mp4', 'data/videos/handheld_720p.mp4')


def measure(shared: Path) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        weights = os.environ.get('RADNET_CHECKPOINT') or untrained_checkpoint(Path(folder))
        models = [
            RADNetInferencer(weights=weights, show_progress=False, cfg_options=options)
            for options in ({}, {'model.camera': None})
        ]
    jhmdb = sorted(find_videos([shared / 'data/jhmdb/videos']).values())[::_ONE_VIDEO_IN]
    rows = []
    for name, paths in {'JHMDB': jhmdb, **{Path(f).stem: [shared / f] for f in _MOVING}}.items():
        seconds = [0.0, 0.0]
        for index, model in enumerate(models):
            model.detect(jhmdb[0])
            started = time.process_time()
            frames = sum(model.detect(path).num_frames for path in paths)
            seconds[index] = time.process_time() - started
        detail = f'{frames / seconds[0]:.0f} against {frames / seconds[1]:.0f} frames a second'
        added = 100 * (seconds[0] / seconds[1] - 1)
        rows.append(row(f'Time added on {name}', added, '%', 20, at_most=True, detail=detail))
    return rows
