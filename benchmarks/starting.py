"""`detect` on a short video from start to finish, against `import torch`, in processor time."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks._export import export_int8
from benchmarks._timing import row
from benchmarks.detect import untrained_checkpoint
from radnet_mm.video import open_video

VIDEO = 'data/videos/video_0.mov'
_TURNS = 4


def measure(shared: Path) -> list[dict]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compact = os.environ.get('RADNET_CHECKPOINT') or untrained_checkpoint(folder)
        exported = export_int8(compact, open_video(shared / VIDEO), folder / 'int8')
        times: dict[str, list[float]] = {}
        for turn in range(_TURNS):  # The first fills the caches of Python and of Numba.
            # To a new file, or the finished video would be reused.
            detect = ['-m', 'radnet_mm', 'detect', shared / VIDEO, '--out']
            commands = {
                'import torch': ['-c', 'import torch'],
                'a checkpoint': [*detect, folder / f'{turn}a.json', '--checkpoint', compact],
                'an export': [*detect, folder / f'{turn}b.json', '--checkpoint', exported],
            }
            for key, arguments in commands.items():
                times.setdefault(key, []).append(_seconds(arguments))
    best = {key: min(each) for key, each in times.items()}
    return [
        row(
            f'detect on a short video with {key}, against import torch',
            best[key] / best['import torch'],
            'x',
            target,
            at_most=True,
            detail=f'{best[key]:.2f} against {best["import torch"]:.2f} s',
        )
        for key, target in (('a checkpoint', 2), ('an export', 1))
    ]


def _seconds(arguments: list) -> float:
    # An installed package has its bytecode.
    environment = {**os.environ, 'PYTHONDONTWRITEBYTECODE': '', 'OMP_NUM_THREADS': '1'}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
