"""Exported models in int8, video file to tubes, in processor time on one thread."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks._export import export_int8
from benchmarks._radnet import VIDEO, plain_clips_a_second, read_chunks, untrained
from benchmarks._timing import row
from benchmarks.detect import untrained_checkpoint
from radnet_mm.apis import RADNetInferencer
from radnet_mm.hardware import has_fast_bfloat16
from radnet_mm.video import VideoSource, open_video
from radnet_mm.video.part import VideoPart

_PAPER_FRAMES = 33


def measure(shared: Path) -> list[dict]:
    os.environ['OMP_NUM_THREADS'] = '1'
    torch.set_num_threads(1)
    video = open_video(shared / VIDEO)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compact = os.environ.get('RADNET_CHECKPOINT') or untrained_checkpoint(folder)
        rows = _compact(_ways(compact, video, folder / 'compact'), video)
        paper = untrained_checkpoint(folder, 'radnet_r50_ucf24.py')
        ways = _ways(paper, VideoPart(video, 0, 8), folder / 'paper')
        return rows + _paper_size(ways, VideoPart(video, 0, _PAPER_FRAMES), shared / VIDEO)


def _ways(checkpoint: Path | str, video: VideoSource, folder: Path) -> dict[str, RADNetInferencer]:
    """A model in int8, and in PyTorch's precisions."""
    export_int8(checkpoint, video, folder)
    precisions = ['float32', 'bfloat16'] if has_fast_bfloat16('cpu') else ['float32']
    options = {each: {'model.test_cfg.precision': each} for each in precisions}
    return {'int8': RADNetInferencer(folder)} | {
        name: RADNetInferencer(checkpoint, device='cpu', cfg_options=own)
        for name, own in options.items()
    }


def _rates(works: dict[str, Callable[[], int]]) -> dict[str, float]:
    """The best of three turns, in clips a second. Each work returns its number of clips."""
    rates = dict.fromkeys(works, 0.0)
    for name, work in [*works.items()] * 3:
        start = time.process_time()
        rates[name] = max(rates[name], work() / (time.process_time() - start))
    return rates


def _detecting(ways: dict[str, RADNetInferencer], video: VideoSource) -> dict[str, Callable]:
    return {
        name: lambda way=way: way.detect(video).num_frames - way.model.span + 1
        for name, way in ways.items()
    }


def _against(work: str, rates: dict[str, float], targets: dict[str, float | None]) -> list[dict]:
    return [
        row(
            f'{work} in int8, against {name}',
            rates['int8'] / rates[name],
            'x',
            target,
            detail=f'{rates["int8"]:.1f} against {rates[name]:.1f} frames/s',
        )
        for name, target in targets.items()
        if name in rates
    ]


def _compact(ways: dict[str, RADNetInferencer], video: VideoSource) -> list[dict]:
    return _against('Compact', _rates(_detecting(ways, video)), {'float32': 2, 'bfloat16': 1})


def _paper_size(ways: dict[str, RADNetInferencer], video: VideoSource, path: Path) -> list[dict]:
    if 'bfloat16' in ways:
        del ways['float32']
    rates, act = _rates(_detecting(ways, video)), untrained('act_r50_ucf24.py')
    frames, baseline = np.concatenate(list(read_chunks(act, path, 2))), 'the plain ACT baseline'
    rates[baseline] = plain_clips_a_second(act, frames, (1, 2, 4), time.process_time)
    return _against('Paper size', rates, {baseline: 3, 'float32': None, 'bfloat16': None})
