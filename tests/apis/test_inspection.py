"""MMAction2's analysis tools, and the commands that do their jobs for tubes."""

import json
import runpy
import sys
from pathlib import Path

import cv2
import mmaction
import numpy as np
import pytest

from radnet_mm import config_path
from radnet_mm.apis.inspection import count_flops
from radnet_mm.commands import main
from radnet_mm.datasets.transforms import PackClip
from radnet_mm.engine.config import load_config
from radnet_mm.visualization.clips import draw_clip
from radnet_mm.visualization.curves import plot_curves, read_curves
from tests.apis.small import CONFIG, options
from tests.running import run_command


def test_flops_follow_the_settings(capsys):
    assert main(['get_flops', CONFIG]) == 0
    parameters, flops = count_flops(load_config(CONFIG, {'model.input_size': (256, 192)}))
    _, stated_parameters, _, _, stated_flops, *_ = capsys.readouterr().out.split()
    assert float(stated_parameters) == pytest.approx(parameters / 1e6, abs=0.01)
    assert float(stated_flops) == pytest.approx(flops / 4e9, rel=0.02)
    assert main(['get_flops', 'daps_50salads.py']) == 1


def test_browsed_clips_are_augmented_and_boxed(trained, tmp_path):
    np.random.seed(0)
    flags = ['--out', 'clips', '--show-number', '8', *options(trained)]
    assert main(['browse_dataset', CONFIG, *flags]) == 0
    images = [cv2.imread(str(path)) for path in tmp_path.glob('clips/*.jpg')]
    assert [image.shape for image in images] == [(96, 2 * 128, 3)] * 8
    # The videos are black but for a small actor, so only zooming out lights this much.
    assert max((image.max(2) > 30).mean() for image in images) > 0.3

    clip = dict(imgs=np.zeros((2, 96, 128, 3), np.uint8), gt_labels=np.array([0]))
    clip['gt_bboxes'] = np.float32([[[10, 40, 50, 90], [30, 40, 70, 90]]])
    row = draw_clip(PackClip()(clip), ['walk'])[80].max(1)
    assert np.flatnonzero(row > 127).tolist() == pytest.approx([10, 50, 158, 198], abs=1)


def test_logs_are_timed_and_plotted(trained, tmp_path, capsys):
    logging = options(trained, 'default_hooks.logger.interval=1')
    run_command('train', CONFIG, '--work-dir', tmp_path / 'run', *logging)
    assert main(['analyze_logs', 'run', '--keys', 'loss', 'lr', '--out', 'a.png']) == 0
    assert 's a step' in capsys.readouterr().out and cv2.imread('a.png') is not None
    assert main(['analyze_logs', 'run', '--keys', 'top1', '--out', 'b.png']) == 1

    for start, losses in ('first', {1: 9, 2: 8}), ('resumed', {2: 7, 3: 6}):
        Path('two', start).mkdir(parents=True)
        lines = [json.dumps(dict(step=step, loss=loss)) for step, loss in losses.items()]
        Path('two', start, 'scalars.json').write_text('\n'.join(lines))
    (line,) = plot_curves({'run': read_curves('two')}, ['loss']).axes[0].lines
    assert line.get_xydata().tolist() == [[1, 9], [2, 7], [3, 6]]


def test_mmactions_eval_metric_scores_a_dump(trained, tmp_path, monkeypatch, capsys):
    flags = ['--dump', 'found.pkl', *options(trained, 'test_dataloader.dataset.indices=2')]
    run_command('test', CONFIG, trained / 'iter_2.pth', *flags, cwd=tmp_path)
    tool = Path(mmaction.__file__).parent / '.mim/tools/analysis_tools/eval_metric.py'
    monkeypatch.setattr(sys, 'argv', [tool.name, config_path(CONFIG), 'found.pkl'])
    runpy.run_path(str(tool), run_name='__main__')
    assert "'video_mAP@0.5':" in capsys.readouterr().out
