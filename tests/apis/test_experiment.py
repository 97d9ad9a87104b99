import json

import numpy as np
import pytest
import torch

from radnet_mm.apis.experiment import Trial, summarize
from radnet_mm.commands._runs import parse_options
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.formats import read_tubes
from radnet_mm.shipped import shipped_configs
from tests.engine.small_radnet import CONFIG, options, write_data
from tests.running import run_command


def test_an_experiment_scores_resumes_and_guards_its_folder(tmp_path):
    write_data(tmp_path)
    command = ['experiment', CONFIG, '--shakes', 'none', 'strong', '--work-dir', tmp_path / 'runs']
    first = run_command(*command, *options(tmp_path))
    folder = tmp_path / 'runs/radnet_r18_jhmdb/split1_seed0'
    clean, shaken = ((folder / f'tubes_{name}.json').read_text() for name in ('none', 'strong'))
    assert clean != shaken

    trained = (folder / 'iter_2.pth').stat().st_mtime_ns
    (folder / 'metrics_strong.json').unlink()
    assert run_command(*command, *options(tmp_path)).splitlines()[-3:] == first.splitlines()[-3:]
    assert (folder / 'iter_2.pth').stat().st_mtime_ns == trained
    changed = options(tmp_path, 'model.clip_len=3')
    assert 'other settings' in run_command(*command, *changed, status=1)


def test_runs_on_a_frozen_trunk_share_its_maps_and_score_as_whole_models_do(tmp_path):
    write_data(tmp_path)
    run_command('train', CONFIG, '--work-dir', tmp_path, *options(tmp_path))
    trunk, runs = tmp_path / 'iter_2.pth', tmp_path / 'runs'
    command = ['experiment', CONFIG, '--trunk', trunk, '--work-dir', runs]
    run_command(*command, '--seeds', 0, 1, *options(tmp_path))
    assert sorted(len(list(each.glob('*.pt'))) for each in (runs / 'trunk_maps').iterdir()) == [
        2,
        7,
    ]

    folders = [runs / f'radnet_r18_jhmdb/split1_seed{seed}' for seed in (0, 1)]
    given, first, second = (load_model(each / 'iter_2.pth')[0] for each in (tmp_path, *folders))
    torch.testing.assert_close(first.backbone.state_dict(), given.backbone.state_dict())
    assert not torch.equal(first.head.cls_convs[0].weight, second.head.cls_convs[0].weight)

    whole = tmp_path / 'whole.json'
    run_command('test', CONFIG, folders[0] / 'iter_2.pth', '--out', whole, *options(tmp_path))
    stored, computed = (
        np.sort(read_tubes(path).videos['v0'].detections[:, 2])[-20:]
        for path in (folders[0] / 'tubes_none.json', whole)
    )
    np.testing.assert_allclose(stored, computed, rtol=0.03)

    wider = options(tmp_path, 'model.backbone.base_channels=16')
    assert "config's backbone" in run_command(*command, '--seeds', 2, *wider, status=1)


def test_the_summary_gives_the_mean_and_spread(tmp_path):
    trials = [Trial.plan(CONFIG, split, 0, 0.0, {}, ['none'], tmp_path) for split in (1, 2, 3)]
    for trial, value in zip(trials, (40, 44, 48)):
        trial.claim_folder()
        names = 'frame_mAP@0.5', 'video_mAP@0.2', 'video_mAP@0.5', 'video_mAP@0.5:0.95'
        trial.metrics_file('none').write_text(json.dumps(dict.fromkeys(names, value)))
    assert summarize(trials).rows == [['radnet_r18_jhmdb', 'none', '3', *['44.0 +- 4.0'] * 4]]
    assert trials[2].training['train_dataloader']['dataset']['split'] == 'train3'
    assert trials[2].tests['none']['test_dataloader']['dataset']['split'] == 'test3'


def test_tuning_never_reads_the_test_split(tmp_path):
    settings = parse_options(options(tmp_path)[1:])
    trial = Trial.plan(CONFIG, 1, 0, 0.25, settings, ['none'], tmp_path)
    tested = trial.tests['none']['test_dataloader']['dataset']
    assert (tested['split'], tested['subset'], tested['held_out']) == ('train1', 'held_out', 0.25)
    assert trial.training['train_dataloader']['dataset']['held_out'] == 0.25


@pytest.mark.parametrize('size', ['r18_jhmdb', 'r50_ucf24'])
def test_ablation_rows_differ_in_their_necks_alone(size):
    paths = sorted(shipped_configs().glob(f'ablation/ablation_{size}_*.py'))
    rows = [resolve_references(load_config(path)).to_dict() for path in paths]
    assert len({repr(row['model'].pop('neck')) for row in rows}) == 8
    assert all(row == rows[0] for row in rows)
