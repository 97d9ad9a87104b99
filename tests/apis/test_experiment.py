import json
import multiprocessing
from pathlib import Path

import pytest
import torch

from radnet_mm.apis.experiment import Trial, run_experiment, summarize
from radnet_mm.commands._runs import parse_options
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.errors import InputError
from radnet_mm.shipped import shipped_configs
from tests import proposal_samples
from tests.engine.small_radnet import CONFIG, options, write_data
from tests.running import run_command


@pytest.fixture
def forked(monkeypatch):
    """Trials start from the tests' server, which has imported the stack."""
    context = multiprocessing.get_context('forkserver')
    monkeypatch.setattr('multiprocessing.get_context', lambda method: context)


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


def test_a_trunk_stays_fixed_and_an_experiment_fine_tunes(tmp_path, forked):
    write_data(tmp_path)
    run_command('train', CONFIG, '--work-dir', tmp_path, '--no-validate', *options(tmp_path))
    trunk, runs = tmp_path / 'iter_2.pth', tmp_path / 'runs'
    given = load_model(trunk)[0]

    def trained(*more, **arguments):
        settings = parse_options(options(tmp_path, 'model.backbone.norm_eval=False', *more)[1:])
        _, failed = run_experiment([CONFIG], settings, work_dir=runs, **arguments)
        folder = runs / f'radnet_r18_jhmdb/split1_seed{arguments["seeds"][0]}'
        return (
            (folder / 'output.log').read_text() if failed else load_model(folder / 'iter_2.pth')[0]
        )

    frozen = trained(seeds=[0], trunk=str(trunk))
    torch.testing.assert_close(frozen.backbone.state_dict(), given.backbone.state_dict())
    assert not torch.equal(frozen.head.cls_convs[0].weight, given.head.cls_convs[0].weight)
    wider = trained('model.backbone.base_channels=16', seeds=[1], trunk=str(trunk))
    assert "config's backbone" in wider

    before, after = (
        given.head.state_dict(),
        trained(f'load_from={trunk}', seeds=[2]).head.state_dict(),
    )
    assert not torch.equal(before['cls_convs.0.weight'], after['cls_convs.0.weight'])
    torch.testing.assert_close(before, after, atol=1e-3, rtol=0)


@pytest.mark.parametrize('changed', ['tubes.json', 'videos/v3.mp4', 'trunk.pth', 'from.pth', None])
def test_a_run_whose_inputs_have_changed_is_set_aside(tmp_path, monkeypatch, changed):
    (tmp_path / 'videos').mkdir()
    for name in ('tubes.json', 'videos/v3.mp4', 'trunk.pth', 'from.pth'):
        Path(name).write_text('old')
    started = []

    def finish(trials, jobs):
        for trial in filter(Trial.untested, trials):
            started.append(trial)
            (trial.folder / 'iter_2.pth').write_text(str(len(started)))
            trial.metrics_file('none').write_text('{"AUC": 1}')
        return []

    monkeypatch.setattr('radnet_mm.apis.experiment._run_trials', finish)
    settings = parse_options(options(tmp_path, 'load_from=from.pth')[1:])
    for _ in range(2):
        run_experiment([CONFIG], settings, trunk='trunk.pth')
        Path(changed or 'other').write_text('newer')
    kept = sorted(path.read_text() for path in Path('work_dirs').rglob('iter_2.pth'))
    assert kept == (['1', '2'] if changed else ['1'])


def test_an_experiment_on_proposals_uses_the_configs_own_splits(tmp_path, forked):
    settings = parse_options(
        proposal_samples.options(proposal_samples.write_features(tmp_path))[1:]
    )
    del settings['data.held_out']
    table, failed = run_experiment([proposal_samples.CONFIG], settings)
    assert not failed
    assert 0 < float(table.rows[0][table.header.index('AUC')]) <= 100


@pytest.mark.parametrize(
    ('key', 'flag'),
    [
        ('data.held_out', '--held-out'),
        ('randomness.seed', '--seeds'),
        ('data.test_split', '--splits'),
    ],
)
def test_an_option_that_a_flag_would_override_is_refused(key, flag):
    with pytest.raises(InputError, match=flag):
        run_experiment([CONFIG], {key: 1}, splits=[2])


def test_the_summary_gives_the_mean_and_spread(tmp_path):
    trials = [Trial.plan(CONFIG, split, 0, 0.0, {}, ['none'], tmp_path) for split in (1, 2, 3)]
    for trial, value in zip(trials, (40, 44, 48)):
        trial.folder.mkdir(parents=True)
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
    papers = sorted(shipped_configs().glob('ablation/ablation_r50_ucf24_*.py'))
    paths = [path.with_name(path.name.replace('r50_ucf24', size)) for path in papers]
    rows = [resolve_references(load_config(path)).to_dict() for path in paths]
    assert len({repr(row['model'].pop('neck')) for row in rows}) == 8
    assert all(row == rows[0] for row in rows)


def test_the_guided_row_is_the_compact_model_and_its_rivals_train_alike():
    names = ('guided', 'measured', 'learned', 'act_2')
    compact, *rows = (
        resolve_references(load_config(name)).to_dict()
        for name in ('radnet_r18_jhmdb.py', *(f'ablation_r18_jhmdb_{row}.py' for row in names))
    )
    assert rows[0]['model'] == compact['model']
    assert [bool(row['model']['camera']) for row in rows] == [True, True, False, False]
    assert all(row['train_pipeline'] == compact['train_pipeline'] for row in rows)
