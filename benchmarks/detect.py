"""`detect --render` on hand-held 720p video, against its three stages alone."""

import os
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks._radnet import read_chunks, untrained
from benchmarks._timing import row
from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine.checkpoint import Description, without_pretrained
from radnet_mm.engine.config import load_config, resolve_references, set_classes
from radnet_mm.hardware import usable_cores
from radnet_mm.video import open_video, video_writer
from radnet_mm.visualization.tubes import RENDER_QUALITY

VIDEO = 'data/videos/handheld_720p.mp4'
CLASSES = [str(number) for number in range(24)]


def measure(shared: Path) -> list[dict]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compact = os.environ.get('RADNET_CHECKPOINT') or untrained_checkpoint(folder)
        inferencer = RADNetInferencer(weights=compact, show_progress=False)
        return _rows('compact', inferencer, shared / VIDEO, folder)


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


def _rows(name: str, inferencer: RADNetInferencer, path: Path, folder: Path) -> list[dict]:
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
    on_all = {stage: wall for stage, (wall, _) in stages.items()}

    # With the stages side by side, one gets half of the cores at best.
    threads, share = torch.get_num_threads(), max(usable_cores() // 2, 1)
    torch.set_num_threads(share)
    on_share = {stage: max(wall, used / share) for stage, (wall, used) in stages.items()}
    on_share['network'] = _seconds(network)[0]
    torch.set_num_threads(threads)

    def ratio(cores: int, seconds: dict[str, float], target: float | None) -> dict:
        work = f'detect --render, {name}, against its slowest stage on {cores} of the cores'
        parts = ', '.join(f'{stage} {value:.1f} s' for stage, value in seconds.items())
        detail = f'{whole:.1f} s for {len(frames)} frames; alone: {parts}'
        return row(work, whole / max(seconds.values()), 'x', target, at_most=True, detail=detail)

    return [
        ratio(share, on_share, 1.5 if usable_cores() > 1 else None),
        ratio(usable_cores(), on_all, None),
    ]
