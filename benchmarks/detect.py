"""Hand-held 720p video: the way to the network's input, and `detect --render`."""

import os
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import av
import torch

from benchmarks._radnet import read_chunks, untrained
from benchmarks._timing import row
from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine.checkpoint import Description, without_pretrained
from radnet_mm.engine.config import load_config, resolve_references, set_classes
from radnet_mm.process import usable_cores
from radnet_mm.video import open_video, video_writer
from radnet_mm.visualization.tubes import RENDER_QUALITY

VIDEO = 'data/videos/handheld_720p.mp4'
CLASSES = [str(number) for number in range(24)]


def measure(shared: Path) -> list[dict]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compact = os.environ.get('RADNET_CHECKPOINT') or untrained_checkpoint(folder)
        inferencer = RADNetInferencer(weights=compact, show_progress=False)
        return [_input(inferencer, shared / VIDEO), _render(inferencer, shared / VIDEO, folder)]


def untrained_checkpoint(folder: Path, config: str = 'radnet_r18_jhmdb.py') -> Path:
    cfg = resolve_references(load_config(config))
    set_classes(cfg, CLASSES)
    settings = cfg.to_dict()
    checkpoint = {'state_dict': untrained(config).state_dict()}
    model = without_pretrained(settings['model'])
    Description(model, settings['test_pipeline'], {'classes': CLASSES}).write_into(checkpoint)
    torch.save(checkpoint, folder / 'untrained.pth')
    return folder / 'untrained.pth'


def _seconds(work: Callable[[], object]) -> tuple[float, float]:
    """Wall time and processor time."""
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - processor


def _input(inferencer: RADNetInferencer, path: Path) -> dict:
    def decode() -> None:
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = 'AUTO'
            deque(container.decode(stream), 0)

    def convert() -> None:
        deque(read_chunks(inferencer.model, path), 0)

    ours, alone = (min(_seconds(work)[1] for _ in range(3)) for work in (convert, decode))
    work = "Processor time from 720p to the compact network's input, against decoding alone"
    return row(work, ours / alone, 'x', 1.4, at_most=True, detail=f'{ours:.2f} s; {alone:.2f} s')


def _render(inferencer: RADNetInferencer, path: Path, folder: Path) -> dict:
    video, model = open_video(path), inferencer.model
    chunks, frames = list(read_chunks(model, path)), list(video.frames())
    inferencer.detect(frames[:16])

    def encode() -> None:
        with video_writer(folder / 'plain.mp4', video.fps, **RENDER_QUALITY) as write:
            deque(map(write, frames), 0)

    def network() -> None:
        model.detect(chunks, video.width, video.height)

    stages = {
        'decoding': _seconds(lambda: deque(video.frames(), 0)),
        'network': _seconds(network),
        'encoding': _seconds(encode),
    }
    whole, _ = _seconds(lambda: inferencer(path, out_dir=folder))
    least = sum(used for _, used in stages.values()) / usable_cores()
    work = "detect --render, against the sum of its stages' processor times over the cores"
    parts = ', '.join(f'{stage} {used:.1f} s' for stage, (_, used) in stages.items())
    detail = f'{whole:.1f} s for {len(frames)} frames; {parts}'
    return row(work, whole / least, 'x', 1.2, at_most=True, detail=detail)
