"""What the detector's benchmarks share: models, real frames, and the plain way to tubes."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from benchmarks._timing import best_seconds
from radnet_mm.datasets.transforms import StreamVideo
from radnet_mm.geometry.frame_detections import FrameDetections
from radnet_mm.inference.decoding import select_tubelets
from radnet_mm.models import RADNet
from radnet_mm.process import keep_freed_memory
from reference.radnet import PlainRADNet, clips_of
from tests.models.tiny import build_model, disturb

VIDEO = 'data/ucf24/videos/Biking/v_Biking_g01_c01.avi'

keep_freed_memory()  # As `train` and `test` do. It helps the plain forms too.


def untrained(config: str, **options: object) -> RADNet:
    """Random weights: nearly every anchor passes the score threshold, the worst case for NMS."""
    torch.manual_seed(0)
    return disturb(build_model(config, **options))


def at_precision(model: RADNet, precision: str) -> RADNet:
    model.decoding = replace(model.decoding, precision=precision)
    return model


def read_chunks(model: RADNet, video: Path, chunks: int | None = None) -> Iterator[np.ndarray]:
    """Decode and resize as `mim test` does."""
    resize = dict(type='mmaction.Resize', scale=model.input_size, keep_ratio=False)
    stream = StreamVideo([resize], min_size=model.input_size)(dict(filename=str(video)))['inputs']
    return islice(stream.chunks(model.chunk_frames), chunks)


def clips_a_second(model: RADNet, video: Path, chunks: int | None = None) -> float:
    """From the video file to tubes. A long video has a clip for each frame."""
    frames = sum(map(len, read_chunks(model, video, chunks)))
    model.detect(read_chunks(model, video, 2), 320, 240)
    seconds = best_seconds(
        lambda: model.detect(read_chunks(model, video, chunks), 320, 240), warm_up=False
    )
    return (frames - model.span + 1) / seconds


def plain_clips_a_second(
    model: RADNet,
    frames: np.ndarray,
    batch_sizes: Iterable[int],
    clock: Callable = time.perf_counter,
) -> float:
    """The plain network at its best batch size. It gets our NMS and linker, and free decoding."""
    plain, device = PlainRADNet(model).eval(), model.head.anchors.device
    clips = clips_of(torch.from_numpy(frames), model.clip_len, model.frame_interval)
    linker, detections = (
        model.linker.start(model.num_classes, model.span),
        FrameDetections(model.span),
    )

    @torch.no_grad()
    def detect(count: int) -> None:
        scores, boxes = plain.predict(clips[:count].to(device), 320, 240)
        results = select_tubelets(model.arrays, scores, boxes, model.decoding)
        arrays = [part.cpu().numpy() for part in results]
        detections.push(*arrays[:4])
        linker.push(*arrays[4:])

    detect(1)
    on_gpu = device.type == 'cuda'
    return max(
        len(clips[:size])
        / best_seconds(lambda size=size: detect(size), 3 if on_gpu else 1, on_gpu, clock)
        for size in batch_sizes
    )
