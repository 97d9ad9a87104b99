"""Video file to tubes on the CPU."""

import os
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks._radnet import (
    VIDEO,
    at_precision,
    clips_a_second,
    plain_clips_a_second,
    read_chunks,
    untrained,
)
from benchmarks._timing import best_seconds, row
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.hardware import has_fast_bfloat16
from radnet_mm.models import RADNet, inference_copy

HAS_BFLOAT16 = has_fast_bfloat16('cpu')
FASTEST = 'bfloat16' if HAS_BFLOAT16 else 'float32'


def measure(shared: Path) -> list[dict]:
    video = shared / VIDEO
    act = untrained('act_r50_ucf24.py')
    frames = np.concatenate(list(read_chunks(act, video, 2)))
    act_rate = plain_clips_a_second(act, frames, (1, 2, 4))
    return (
        _paper_size(video, frames, act_rate)
        + _six_frames(video, frames)
        + _compact(shared, act_rate)
    )


def _ratio(work: str, ours: float, plain: float, target: float | None) -> dict:
    return row(work, ours / plain, 'x', target, detail=f'{ours:.1f} against {plain:.2f} frames/s')


def _paper_size(video: Path, frames: np.ndarray, act_rate: float) -> list[dict]:
    model = untrained('radnet_r50_ucf24.py')
    plain = plain_clips_a_second(model, frames, (1, 2, 4))
    rate = clips_a_second(at_precision(model, 'float32'), video, 3)
    rows = [_ratio('Paper size, float32, against plain', rate, plain, 2.5)]
    if HAS_BFLOAT16:
        rate = clips_a_second(at_precision(model, 'bfloat16'), video, 6)
        rows.append(_ratio('Paper size, bfloat16, against plain', rate, plain, 8))
    work = f'Paper size, {FASTEST}, against the plain ACT baseline'
    rows.append(_ratio(work, rate, act_rate, 2 if HAS_BFLOAT16 else None))

    done, peak = _operations_a_clip(model, frames) * rate, _matrix_rate(model.inference_dtype)
    return [
        *rows,
        row(
            f'Arithmetic done, paper size, {FASTEST}',
            100 * done / peak,
            '% of the matrix-product rate',
            70 if HAS_BFLOAT16 else None,
            detail=f'{done / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s',
        ),
    ]


def _six_frames(video: Path, frames: np.ndarray) -> list[dict]:
    model = untrained('radnet_r50_ucf24.py', clip_len=6)
    plain, ours = (
        plain_clips_a_second(model, frames, (1, 2)),
        clips_a_second(model, video, 8 if HAS_BFLOAT16 else 4),
    )
    return [_ratio(f'K = 6, {FASTEST}, against plain', ours, plain, 15 if HAS_BFLOAT16 else None)]


def _compact(shared: Path, act_rate: float) -> list[dict]:
    models = {'untrained': untrained('radnet_r18_jhmdb.py')}
    if checkpoint := os.environ.get('RADNET_CHECKPOINT'):
        models['trained'] = load_model(checkpoint)[0]
    rows = []
    for name, model in models.items():
        trained = name == 'trained'
        rate = clips_a_second(model, shared / VIDEO)
        work = f'Compact, {name}, {FASTEST}'
        rows.append(
            _ratio(
                f'{work}, against the plain ACT baseline', rate, act_rate, 20 if trained else None
            )
        )
        added = 100 * (_network_rate(model, shared / VIDEO) / rate - 1)
        work = f'{work}: decoding, NMS and linking add'
        rows.append(row(work, added, '% to the network', 25 if trained else None, at_most=True))
    return rows


@torch.no_grad()
def _network_rate(model: RADNet, video: Path) -> float:
    fast = inference_copy(model, model.inference_dtype)
    chunks = [torch.from_numpy(x).permute(3, 0, 1, 2)[None] for x in read_chunks(model, video, 4)]

    def run() -> None:
        for chunk in chunks:
            features = fast.frame_features(chunk)
            clips = [x.transpose(0, 2).expand(-1, -1, model.clip_len, -1, -1) for x in features]
            fast.head(fast.neck(clips))

    with fast.autocast():
        return sum(chunk.shape[2] for chunk in chunks) / best_seconds(run)


def _operations_a_clip(model: RADNet, frames: np.ndarray) -> float:
    """Count the matrix products and convolutions that really run."""

    def convolution(*shapes: object, out_shape: torch.Size, **_: object) -> int:
        # With a shortcut, the weights come third and not second.
        weight = [shape for shape in shapes[1:3] if len(shape or ()) == 4][-1]
        return 2 * out_shape.numel() * weight[1:].numel()

    stream = model.stream(320, 240)
    stream.push(frames[: model.chunk_frames])
    ops = torch.ops.mkldnn
    fused = dict.fromkeys((ops._convolution_pointwise, ops._convolution_pointwise_), convolution)
    with FlopCounterMode(display=False, custom_mapping=fused) as counter:
        stream.push(frames[: model.chunk_frames])
    return counter.get_total_flops() / model.chunk_frames


def _matrix_rate(dtype: torch.dtype) -> float:
    size = 2048
    a, b = torch.randn(2, size, size, dtype=dtype)
    return 2 * size**3 / best_seconds(lambda: a @ b.t(), 5)
