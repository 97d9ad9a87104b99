"""The commands on large inputs: 1080p and 4K, a long video, and thousands of short files.

RADNET_BENCH_SCALE=1 gives an hour and 5,000 files. The default is a tenth of that.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import av
import cv2

from benchmarks._timing import row
from benchmarks.detect import VIDEO, untrained_checkpoint
from radnet_mm.video import open_video, video_writer

_FPS, _LARGE_FRAMES, _SHORT_FRAMES = 30, 90, 16


def measure(shared: Path) -> list[dict]:
    scale = float(os.environ.get('RADNET_BENCH_SCALE', 0.1))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        weights = os.environ.get('RADNET_CHECKPOINT') or untrained_checkpoint(folder)
        tiny = _resized(shared / VIDEO, folder / 'tiny.mp4', (320, 180), _SHORT_FRAMES)
        small = _resized(shared / VIDEO, folder / 'small.mp4', (320, 180), 280)
        files = folder / 'files'
        files.mkdir()
        for number in range(round(5000 * scale)):
            shutil.copy(tiny, files / f'{number}.mp4')
        repeats = round(3600 * _FPS * scale / 280)
        inputs = {
            **{
                name: (
                    _resized(shared / VIDEO, folder / f'{name}.mp4', size, _LARGE_FRAMES),
                    _LARGE_FRAMES,
                )
                for name, size in {'1080p': (1920, 1080), '4K': (3840, 2160)}.items()
            },
            f'{60 * scale:g} minutes': (
                _repeated(small, folder / 'long.mp4', repeats),
                280 * repeats,
            ),
            f'{5000 * scale:g} files': (files, round(5000 * scale) * _SHORT_FRAMES),
        }
        commands = {'detect': ['--checkpoint', weights, '--out'], 'camera_motion': ['--out']}
        rows = []
        for command, flags in commands.items():
            suffix = '.json' if command == 'detect' else '.csv'
            start, _ = _run(command, tiny, *flags, folder / f'start{suffix}')
            for name, (path, frames) in inputs.items():
                seconds, gigabytes = _run(command, path, *flags, folder / f'{name}{suffix}')
                detail = f'{seconds:.1f} s, of which starting {start:.1f}; {gigabytes:.2f} GB'
                value = 1000 * (seconds - start) / (frames - _SHORT_FRAMES)
                rows.append(row(f'{command}, {name}', value, 'processor ms a frame', detail=detail))
        return rows


def _run(*arguments: object) -> tuple[float, float]:
    """A command's processor seconds, and its peak memory in GB."""
    process = subprocess.Popen(
        [sys.executable, '-m', 'radnet_mm', *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f'{arguments[0]} failed')
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6


def _resized(source: Path, path: Path, size: tuple[int, int], count: int) -> Path:
    with video_writer(path, _FPS, crf=23, preset='superfast') as write:
        for frame in islice(open_video(source).frames(), count):
            write(cv2.resize(frame, size))
    return path


def _repeated(source: Path, path: Path, times: int) -> Path:
    """The video over and over, without encoding it again."""
    with av.open(str(path), 'w') as out:
        for turn in range(times):
            with av.open(str(source)) as container:
                video = container.streams.video[0]
                if not turn:
                    stream = out.add_stream_from_template(video)
                for packet in container.demux(video):
                    if packet.dts is not None:
                        packet.pts += turn * video.duration
                        packet.dts += turn * video.duration
                        packet.stream = stream
                        out.mux(packet)
    return path
