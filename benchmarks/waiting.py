"""What users wait for before the real work starts, through the real commands."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks._timing import best_seconds, row


def measure(shared: Path) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        environment = {
            **os.environ,
            'RADNET_DATA': str(shared / 'data'),
            'NUMBA_CACHE_DIR': folder,  # Empty, as after installing.
        }

        def seconds(*arguments: object) -> float:
            command = [sys.executable, '-m', 'radnet_mm', *map(str, arguments)]
            return best_seconds(
                lambda: subprocess.run(command, env=environment, check=True, capture_output=True),
                repeats=1,
                warm_up=False,
            )

        train = [
            'train',
            'radnet_r18_jhmdb.py',
            '--no-validate',
            '--work-dir',
            folder,
            '--cfg-options',
        ]
        one_step = ['train_cfg.max_iters=1', 'model.backbone.init_cfg=None']
        video = shared / 'data/videos/video_0.mov'
        detect = [
            'detect',
            video,
            '--checkpoint',
            f'{folder}/iter_1.pth',
            '--out',
        ]
        truth, results = (
            shared / f'reference/scoring/{name}.json' for name in ('annotations', 'results')
        )
        return [
            row('--help', seconds('--help'), 's', 1, at_most=True),
            row(
                'train: check all of JHMDB, one compact step, save', seconds(*train, *one_step), 's'
            ),
            row(
                'detect in a short video, compiling NMS and the linker',
                seconds(*detect, f'{folder}/1.json'),
                's',
            ),
            # To another file, or the finished video would be reused.
            row('The same again', seconds(*detect, f'{folder}/2.json'), 's'),
            row('score 71 videos, compiling', seconds('score', truth, results), 's'),
            row('The same again', seconds('score', truth, results), 's'),
        ]
