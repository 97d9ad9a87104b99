import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
import pytest

from demo.scenes import CLASSES, DIRECTIONS, make_video
from radnet_mm.evaluation.functional.tube_report import score_tube_files
from radnet_mm.video import open_video


def test_only_the_motion_depends_on_the_class():
    middles, travels = [], {}
    for label, name in enumerate(CLASSES):
        frames, truth = make_video(np.random.default_rng(3), [label])
        boxes = truth.tubes[0].boxes
        x, y = ((boxes[12, :2] + boxes[12, 2:]) / 2).round().astype(int)
        middles.append([*frames[12][y, x], *(boxes[12, 2:] - boxes[12, :2])])
        travels[name] = boxes[-1, :2] - boxes[0, :2]
    assert np.ptp(middles, axis=0).max() < 1
    for name, direction in DIRECTIONS.items():
        np.testing.assert_allclose((travels[name] - travels['hover']) / 100, direction, atol=0.2)


def test_videos_are_seeded():
    first, again, other = (make_video(np.random.default_rng(s), [0, 1])[0] for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.skipif(not list(distributions(name='radnet_mm')), reason='mim needs an install')
def test_the_demo_learns_through_mim(tmp_path):
    sizes = ['--train-videos', '30', '--test-videos', '10']
    schedule = ['--cfg-options', 'train_cfg.max_iters=200', 'param_scheduler.0.end=20']
    command = [sys.executable, '-m', 'demo', '--out', tmp_path, *sizes, *schedule]
    finished = subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    guided, unguided = (
        score_tube_files(tmp_path / 'data/demo/annotations.json', folder / 'results.json')
        .models['results']
        .scores.metrics['video_mAP@0.5']
        for folder in (tmp_path, tmp_path / 'unguided')
    )
    # Only the motion tells the five classes apart, so boxes alone stay far below this.
    assert guided > max(70, unguided + 20), (guided, unguided)
    assert open_video(tmp_path / 'tubes.mp4').num_frames == 8 * 24
