"""The paper-size model, and `detect --actions`, on a GPU."""

from pathlib import Path

import numpy as np
import torch

from benchmarks._radnet import VIDEO, clips_a_second, plain_clips_a_second, read_chunks, untrained
from benchmarks._timing import best_seconds, row
from benchmarks._training import time_training
from radnet_mm.apis import RADNetInferencer
from radnet_mm.formats import read_tubes
from radnet_mm.video import locate_videos, open_video


def measure(shared: Path) -> list[dict]:
    if not torch.cuda.is_available():
        return []
    return _people(shared) + _inference(shared) + _training(shared)


def _people(shared: Path) -> list[dict]:
    truth = read_tubes(shared / 'data/jhmdb/JHMDB-GT.pkl')
    inferencer = RADNetInferencer(actions=truth.classes, show_progress=False)
    clips = locate_videos(shared / 'data/jhmdb/videos', sorted(truth.splits['test1'])[::6])
    sets = {'JHMDB': clips.values(), 'UCF101-24': sorted(shared.glob('data/ucf24/*/*/*.avi'))[::4]}
    rows = []
    for name, paths in sets.items():
        seconds = best_seconds(lambda paths=paths: list(map(inferencer.detect, paths)), 1)
        frames = sum(open_video(path).num_frames for path in paths)
        rows.append(row(f'No labels, {name} files to tubes', frames / seconds, 'frames/s', 1000))
    return rows


def _inference(shared: Path) -> list[dict]:
    torch.backends.cudnn.benchmark = True  # As the configs set it.
    model = untrained('radnet_r50_ucf24.py').cuda()
    chunks = list(read_chunks(model, shared / VIDEO, 2)) * 16
    rate = sum(map(len, chunks)) / best_seconds(lambda: model.detect(chunks, 320, 240))
    with torch.autocast('cuda', torch.bfloat16):
        plain = plain_clips_a_second(model, np.concatenate(chunks[:2]), (16, 32))
    return [
        row('Paper size, decoded frames to tubes', rate, 'frames/s', 2000),
        row(
            'The same against plain with autocast',
            rate / plain,
            'x',
            3,
            detail=f'{plain:.0f} frames/s',
        ),
        row('From a 5 s video file to tubes', clips_a_second(model, shared / VIDEO), 'frames/s'),
    ]


def _training(shared: Path) -> list[dict]:
    # Long enough for every shape of batch to have been captured before the timing starts.
    timer, runner = time_training(shared, 'radnet_r50_ucf24.py', 100, 300)
    rate = runner.train_dataloader.batch_size / timer.step_seconds
    detail = f"the paper's 130,000 steps would take {130_000 * timer.step_seconds / 60:.0f} minutes"
    return [row('Paper-size training, with data loading', rate, 'clips/s', 500, detail=detail)]
