"""Linking and scoring at the size of UCF101-24's test split: memory, and how time grows.

The input is the worst case, as from untrained weights: 300 tubelets on every start frame, and
scores so even that nearly every link becomes a tube and nearly every box a detection.
"""

import contextlib
import io
import multiprocessing
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._timing import row
from benchmarks._tubes import cpu_seconds, random_boxes, ucf24_test_split
from radnet_mm.commands import main
from radnet_mm.geometry.frame_detections import FrameDetections
from radnet_mm.geometry.linking import LinkSettings
from radnet_mm.structures import TubeSet, VideoTubes

_SPAN, _LINKED, _DETECTED, _CHUNK = 2, 300, 200, 16


def measure(shared: Path) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        outfile = Path(folder, 'results.json')
        part, _ = _alone(link_and_score, shared, outfile, 10, 1)
        long, _ = _alone(link_and_score, shared, outfile, 10, 10)
        whole, memory = _alone(link_and_score, shared, outfile, 1, 1)
        size = outfile.stat().st_size / 1e9
        seconds, score_memory = _alone(score_file, shared, outfile)
    return [
        row(
            'Linking, scoring and writing 159,000 frames of 300 tubelets',
            memory,
            'GB',
            2,
            at_most=True,
            detail=f'{1 / whole:,.0f} frames a second; PyTorch is loaded too',
        ),
        row('Time a frame, against a tenth of the videos', whole / part, 'x', 1.25, at_most=True),
        row('Time a frame, on videos ten times as long', long / part, 'x', 1.25, at_most=True),
        row(
            'score on that result file',
            score_memory,
            'GB',
            2,
            at_most=True,
            detail=f'{size:.1f} GB of JSON in {seconds:.0f} s',
        ),
    ]


def _alone(work: Callable[..., float], *arguments: Any) -> tuple[float, float]:
    """The result of `work` in a new process, and that process's peak memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:
        return pool.submit(work, *arguments).result(), pool.submit(peak_memory).result()


def peak_memory() -> float:
    # getrusage would report the parent's peak.
    (kibibytes,) = re.findall(r'VmHWM:\s+(\d+)', Path('/proc/self/status').read_text())
    return int(kibibytes) * 1024 / 1e9


def link_and_score(shared: Path, outfile: Path, every: int, joined: int) -> float:
    """Seconds a frame on every `every`th video, with `joined` of them played end to end."""
    from radnet_mm.evaluation.metrics import TubeMetric

    truth = ucf24_test_split(shared)
    videos = _join(truth, every, joined)
    rng = np.random.default_rng(0)
    clutter = random_boxes(rng, 1, _LINKED, 1) + rng.normal(0, 3, (512, _LINKED, _SPAN, 4))
    scores = rng.dirichlet(np.ones(len(truth.classes) + 1), clutter.shape[:2])[..., 1:]
    clutter, scores = clutter.astype(np.float32), scores.astype(np.float32)
    metric = TubeMetric(outfile=str(outfile))
    metric.dataset_meta = {'classes': truth.classes}

    def run(videos: dict[str, VideoTubes]) -> None:
        for name, video in videos.items():
            found = _detect(video, clutter, scores)
            metric.process(None, [dict(video_name=name, gt_tubes=video, pred_tubes=found)])
        metric.evaluate(len(videos))

    with contextlib.redirect_stdout(io.StringIO()):
        run(dict([next(iter(truth.videos.items()))]))
        seconds, _ = cpu_seconds(lambda: run(videos))
    return seconds / sum(video.num_frames for video in videos.values())


def score_file(shared: Path, results: Path) -> float:
    arguments = ['score', str(shared / 'data/ucf24/pyannot.pkl'), str(results)]
    with contextlib.redirect_stdout(io.StringIO()):
        seconds, status = cpu_seconds(lambda: main(arguments))
    if status:
        raise RuntimeError('score failed')
    return seconds


def _join(truth: TubeSet, every: int, joined: int) -> dict[str, VideoTubes]:
    names = list(truth.videos)[::every]
    videos = {}
    for first in range(0, len(names), joined):
        tubes, length = [], 0
        for name in names[first : first + joined]:
            tubes += [replace(tube, start=tube.start + length) for tube in truth.videos[name].tubes]
            length += truth.videos[name].num_frames
        videos[names[first]] = VideoTubes(length, tubes)
    return videos


def _detect(truth: VideoTubes, clutter: np.ndarray, clutter_scores: np.ndarray) -> VideoTubes:
    """Stream clutter, with the first tubelet of each start frame on a true tube."""
    linker = LinkSettings(top_k=10).start(clutter_scores.shape[2], _SPAN)
    frames = FrameDetections(_SPAN)
    tubes = []
    num_starts = truth.num_frames - _SPAN + 1
    for first in range(0, num_starts, _CHUNK):
        starts = np.arange(first, min(first + _CHUNK, num_starts))
        boxes, scores = clutter[starts % len(clutter)], clutter_scores[starts % len(clutter)]
        for tube in truth.tubes:
            (steps,) = np.nonzero((starts >= tube.start) & (starts + _SPAN <= tube.end))
            boxes[steps, 0] = tube.boxes[starts[steps, None] - tube.start + np.arange(_SPAN)]
            scores[steps, 0, tube.label] += 0.3
        tubes += linker.push(boxes, scores, np.full(len(starts), _LINKED))
        labels = scores.argmax(axis=2)
        best = np.take_along_axis(scores, labels[..., None], axis=2)[..., 0]
        frames.push(boxes, best, labels, np.full(len(starts), _DETECTED))
    tubes += linker.finish(truth.num_frames)
    return VideoTubes(truth.num_frames, tubes, detections=frames.finish(truth.num_frames))
