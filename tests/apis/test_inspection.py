"""The commands that do the jobs of MMAction2's analysis tools."""

import json

import cv2
import pytest

from radnet_mm.apis.inspection import count_flops
from radnet_mm.commands import main
from radnet_mm.engine.config import load_config
from radnet_mm.visualization.curves import plot_curves, read_curves
from tests.apis.small import CONFIG, options


def test_flops_follow_the_settings(capsys):
    assert main(['get_flops', CONFIG]) == 0
    parameters, flops = count_flops(load_config(CONFIG, {'model.input_size': (256, 192)}))
    _, stated_parameters, _, _, stated_flops, *_ = capsys.readouterr().out.split()
    assert float(stated_parameters) == pytest.approx(parameters / 1e6, abs=0.01)
    assert float(stated_flops) == pytest.approx(flops / 4e9, rel=0.02)
    assert main(['get_flops', 'daps_50salads.py']) == 1


def test_browsed_clips_are_augmented_and_boxed(trained, tmp_path):
    flags = ['--out', 'clips', '--show-number', '4', *options(trained)]
    assert main(['browse_dataset', CONFIG, *flags]) == 0
    images = [cv2.imread(str(path)) for path in tmp_path.glob('clips/*.jpg')]
    assert [image.shape for image in images] == [(96, 2 * 128, 3)] * 4
    # The label stands above the box, where the frames themselves are dark.
    assert all(image[:22].max() > 200 for image in images)


def test_logs_are_timed_and_plotted(trained, tmp_path, capsys):
    assert main(['analyze_logs', str(trained), '--keys', 'loss', 'lr', '--out', 'a.png']) == 0
    assert 's a step' in capsys.readouterr().out and cv2.imread('a.png') is not None
    assert main(['analyze_logs', str(trained), '--keys', 'top1', '--out', 'b.png']) == 1

    for start, losses in ('first', {1: 9, 2: 8}), ('resumed', {2: 7, 3: 6}):
        (tmp_path / start).mkdir()
        lines = [json.dumps(dict(step=step, loss=loss)) for step, loss in losses.items()]
        (tmp_path / start / 'scalars.json').write_text('\n'.join(lines))
    (line,) = plot_curves({'run': read_curves(tmp_path)}, ['loss']).axes[0].lines
    assert line.get_xydata().tolist() == [[1, 9], [2, 7], [3, 6]]
