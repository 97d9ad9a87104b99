"""What a training clip costs on one core, and the wait before the first one."""

import contextlib
import io
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks._timing import best_seconds, row
from radnet_mm.commands import main
from radnet_mm.datasets import TubeDataset
from radnet_mm.datasets.clips import clip_starts
from radnet_mm.datasets.transforms import ColorJitterClip, DecodeClip, PackClip, ShakeClip, WarpClip
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video import open_video, video_writer

_LONG_FRAMES = 500
_X264_KEYFRAME_INTERVAL = 250


def _clip_ms(dataset: TubeDataset, count: int) -> float:
    """Processor time for each of `count` random clips."""
    np.random.seed(0)
    start = time.process_time()
    for index in np.random.randint(len(dataset), size=count):
        dataset[index]
    return (time.process_time() - start) / count * 1e3


def _dataset(annotations: Path, size: int, *decode, flow=None, **options) -> TubeDataset:
    pipeline = [*(decode or [DecodeClip()]), WarpClip(size), ColorJitterClip(), PackClip()]
    folders = dict(video=annotations.parent / 'videos', flow=flow)
    return TubeDataset(annotations, folders, pipeline, skip_missing=True, **options)


def _run(*arguments: object) -> None:
    if main(list(map(str, arguments))):
        raise RuntimeError(f'{arguments[0]} failed')


def _jhmdb(folder: Path, scratch: Path) -> list[dict]:
    start = time.perf_counter()
    whole = _dataset(folder / 'JHMDB-GT.pkl', 192, frame_interval=4, cache_gb=0)
    opening = time.perf_counter() - start

    # A sample of the videos, so that the cache fills in seconds.
    sample = scratch / 'sample.json'
    videos = dict(islice(whole.videos.items(), 0, None, 40))
    write_tube_file(TubeSet(whole.metainfo['classes'], videos, {'train1': list(videos)}), sample)
    (scratch / 'videos').symlink_to(folder.resolve() / 'videos')
    cached = _dataset(sample, 192, frame_interval=4)
    first_epoch = _clip_ms(cached, len(cached))
    shaken = _dataset(sample, 192, ShakeClip('strong', prob=1), DecodeClip(), frame_interval=4)
    _clip_ms(shaken, 200)
    chosen = ['--annotations', sample, '--split', 'train1']
    _run('extract_flow', folder / 'videos', *chosen, '--out', scratch / 'flow')
    flow = dict(frame_interval=4, cache_gb=0)
    stored = _dataset(sample, 192, DecodeClip('flow'), flow=scratch / 'flow', **flow)
    measured = _dataset(sample, 192, DecodeClip('flow'), **flow)
    detail = f'{first_epoch:.1f} ms over the first epoch, which fills the cache'
    return [
        row("Checking JHMDB's 660 training videos", opening, 's'),
        row('JHMDB clip, 192 px', _clip_ms(cached, 500), 'ms', 4, at_most=True, detail=detail),
        row('The same with no cache', _clip_ms(whole, 200), 'ms'),
        row('The same, cached, with strong shake', _clip_ms(shaken, 200), 'ms'),
        row('JHMDB flow clip, stored', _clip_ms(stored, 100), 'ms'),
        row('JHMDB flow clip, measured on the fly', _clip_ms(measured, 15), 'ms'),
    ]


def _ucf24(folder: Path) -> list[dict]:
    def load() -> None:
        for video in read_tubes(folder / 'pyannot.pkl').videos.values():
            clip_starts(video.tubes, 2, 1, video.num_frames)

    clip = _clip_ms(_dataset(folder / 'pyannot.pkl', 300, cache_gb=0), 300)
    detail = f'{1e3 / clip:.0f} clips a second for each core'
    return [
        row('Reading all UCF101-24 annotations and indexing the clips', best_seconds(load), 's'),
        # 400 clips a second from 16 cores leave each clip 40 ms.
        row('UCF101-24 clip, 300 px, no cache', clip, 'ms', 40, at_most=True, detail=detail),
    ]


def _long_720p(source: Path, scratch: Path) -> list[dict]:
    path, annotations = scratch / 'videos/long.mp4', scratch / 'annotations.json'
    frames = list(islice(open_video(source).frames(), 60))
    with video_writer(path, 25, crf=23, keyframe_interval=_X264_KEYFRAME_INTERVAL) as write:
        for frame in islice(cycle(frames + frames[::-1]), _LONG_FRAMES):
            write(frame)
    tube = Tube(0, 0, np.tile(np.float32([300, 100, 900, 700]), (_LONG_FRAMES, 1)))
    videos = {'long': VideoTubes(_LONG_FRAMES, [tube], 1280, 720)}
    write_tube_file(TubeSet(['action'], videos, {'train1': ['long']}), annotations)

    plain = _clip_ms(_dataset(annotations, 300, cache_gb=0), 15)
    cached = _dataset(annotations, 300)
    _clip_ms(cached, 200)
    start = time.perf_counter()
    _run('repack', path, '--annotations', annotations, '--out', scratch / 'small')
    repacking = f'repack wrote {_LONG_FRAMES / (time.perf_counter() - start):.0f} frames a second'
    small = _dataset(scratch / 'small/annotations.json', 300, cache_gb=0)
    video = open_video(path)
    reading = best_seconds(lambda: sum(1 for _ in video.frames()), repeats=1, warm_up=False)
    gap = f'a keyframe every {video.keyframe_interval:.0f} frames'
    return [
        row('720p H.264 clip, 300 px, no cache', plain, 'ms', detail=gap),
        row('The same, cached', _clip_ms(cached, 200), 'ms'),
        row('The same after repack, no cache', _clip_ms(small, 100), 'ms', detail=repacking),
        row('Reading 720p H.264 in order, on all cores', _LONG_FRAMES / reading, 'frames/s'),
    ]


def measure(shared: Path) -> list[dict]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # As in a loader's worker.
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        rows = [
            *_jhmdb(shared / 'data/jhmdb', Path(scratch)),
            *_ucf24(shared / 'data/ucf24'),
            *_long_720p(shared / 'data/videos/handheld_720p.mp4', Path(scratch, 'long')),
        ]
    cv2.setNumThreads(threads)
    return rows
