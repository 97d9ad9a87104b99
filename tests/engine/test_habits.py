"""What a user of MMEngine expects to work, and checkpoints that outlive their config."""

import argparse
import runpy
import subprocess
import sys
import types
from datetime import timedelta
from pathlib import Path

import mmaction
import pytest
import torch
from mmengine.config import Config
from mmengine.registry import DATASETS, MODELS
from mmengine.runner import Runner

import radnet_mm
from radnet_mm.commands._runs import parse_options
from radnet_mm.engine import VideoRunner, runs
from radnet_mm.engine.checkpoint import config_as_trained, load_model, write_checkpoint
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.errors import InputError
from radnet_mm.files import protected_outputs
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.structures import TubeSet
from tests.engine import test_starts as toy
from tests.engine.small_radnet import CONFIG, options, write_data

pytestmark = pytest.mark.usefixtures('own_process_settings')


def settings(folder, *more):
    return parse_options(options(folder, *more)[1:])


def data_only(folder):
    return {key: value for key, value in settings(folder).items() if key.startswith('data.')}


@pytest.fixture(scope='module')
def folder(tmp_path_factory):
    return write_data(tmp_path_factory.mktemp('habits'))


@pytest.fixture
def checkpoint(folder):
    """Of a network that differs from the shipped config's, from MMEngine's own runner."""
    if not (path := folder / 'stock/iter_2.pth').exists():
        cfg = radnet_mm.load_config(CONFIG, settings(folder, f'work_dir={path.parent}'))
        Runner.from_cfg(cfg).train()
    return path


def test_stock_registries_build_a_loaded_config(folder):
    cfg = radnet_mm.load_config(CONFIG, settings(folder))
    assert DATASETS.build(cfg.train_dataloader.dataset)[0]['inputs'].shape == (3, 2, 96, 96)
    assert MODELS.build(cfg.model).num_classes == 2


def test_the_stock_runners_checkpoint_detects_and_gives_its_classes(folder, checkpoint):
    assert radnet_mm.load_model(checkpoint)[1].classes == ['walk', 'run']
    assert radnet_mm.RADNetInferencer(str(checkpoint))(str(folder / 'videos/v0.mp4'))['predictions']
    cfg = radnet_mm.load_config(CONFIG, {'load_from': str(checkpoint), 'data.ann_file': 'absent'})
    assert cfg.test_dataloader.dataset.metainfo.classes == ['walk', 'run']


def test_an_unresolved_config_says_how_to_load_it():
    dataset = Config.fromfile(radnet_mm.config_path(CONFIG)).train_dataloader.dataset
    with pytest.raises(InputError, match=r'radnet_mm\.load_config'):
        DATASETS.build({**dataset, '_scope_': 'radnet_mm'})


def test_held_out_videos_follow_annotations_set_on_the_loader(folder, tmp_path):
    given = {key: value for key, value in settings(folder).items() if not key.startswith('data.')}
    given['train_dataloader.dataset.ann_file'] = str(folder / 'tubes.json')
    given['train_dataloader.dataset.data_prefix.video'] = str(folder / 'videos')
    given['train_dataloader.dataset.held_out'] = 0.3
    runner = VideoRunner.from_cfg(load_config(CONFIG, given))
    trained, validated = (
        each.dataset.videos for each in (runner.train_dataloader, runner.val_dataloader)
    )
    assert sorted([*trained, *validated]) == [f'v{number}' for number in range(7)]
    assert len(validated) == 2


def test_an_option_leads_through_a_reference_and_a_misspelt_one_is_refused():
    cfg = resolve_references(load_config(CONFIG, {'train_dataloader.dataset.pipeline.1.a': 1}))
    assert cfg.train_dataloader.dataset.pipeline[1].a == 1
    with pytest.raises(InputError, match='data has only ann_file'):
        load_config(CONFIG, {'data.heldout': 0.3})


def test_a_type_of_another_package_gets_its_prefix_in_the_message(folder):
    with pytest.raises(InputError, match=r"Write type='mmaction\.X3D'\."):
        runs.train(CONFIG, settings(folder, 'model.backbone.type=X3D'))


def test_mmaction2_analyses_the_log(tmp_path, monkeypatch, capsys):
    toy.train(tmp_path)
    monkeypatch.setitem(sys.modules, 'seaborn', types.SimpleNamespace(set_style=str))
    tool = runpy.run_path(
        Path(mmaction.__file__).parent / '.mim/tools/analysis_tools/analyze_logs.py'
    )
    names = [str(path) for path in tmp_path.glob('*/vis_data/scalars.json')]
    logs = tool['load_json_logs'](names)
    assert logs[0][1]['iter'] == [2, 4, 6]
    flags = dict(backend='agg', style='', legend=None, keys=['loss'], title=None, out='loss.png')
    arguments = argparse.Namespace(json_logs=names, include_outliers=False, **flags)
    tool['cal_train_time'](logs, arguments)
    tool['plot_curve'](logs, arguments)
    assert 'average iter time' in capsys.readouterr().out
    assert Path('loss.png').exists()


def test_a_checkpoint_keeps_its_network_unless_the_user_says_otherwise(folder, checkpoint):
    with pytest.warns(UserWarning, match='another input_size, backbone'):
        metrics = runs.test(CONFIG, checkpoint, data_only(folder))
    assert metrics == runs.test(CONFIG, checkpoint, settings(folder))

    shipped = load_config(CONFIG).model.input_size
    cfg = config_as_trained(CONFIG, {'model.input_size': shipped}, checkpoint)
    assert (cfg.model.input_size, cfg.model.backbone.base_channels) == (shipped, 8)
    assert cfg.test_dataloader.dataset.pipeline[0].transforms[0].scale == shipped

    Path('mine.py').write_text(
        f"_base_ = __import__('radnet_mm').config_path({CONFIG!r})\n"
        'model = dict(frame_interval=2, backbone=dict(norm_eval=False))\n'
        "model['linker'] = dict(min_length=3)\n"
    )
    model = config_as_trained('mine.py', {}, checkpoint).model
    assert (model.frame_interval, model.linker.min_length, model.input_size) == (2, 3, (96, 96))
    assert (model.backbone.norm_eval, model.backbone.base_channels) == (False, 8)


@pytest.mark.parametrize('how', ['load_from', 'resume'])
def test_annotations_in_another_order_train_each_class_on(folder, checkpoint, tmp_path, how):
    tubes = read_tubes(folder / 'tubes.json')
    videos = {name: video.relabelled([1, 0]) for name, video in tubes.videos.items()}
    write_tube_file(TubeSet(tubes.classes[::-1], videos, tubes.splits), 'other.json')
    changes = ['data.ann_file=other.json', 'optim_wrapper.optimizer.lr=0', f'{how}={checkpoint}']
    given = settings(folder, *changes, 'train_cfg.max_iters=3')
    runs.train(CONFIG, given, work_dir=tmp_path, validate=False)

    def rows(path):
        model, about = load_model(path)
        weight = model.head.cls_convs[0].weight.unflatten(0, (-1, 3))
        return {name: weight[:, index] for index, name in enumerate(about.classes)}

    torch.testing.assert_close(rows(tmp_path / 'iter_3.pth'), rows(checkpoint))


@pytest.mark.parametrize('flag', ['dump', 'show_dir'])
def test_a_test_replaces_only_its_own_files_and_draws_from_the_threshold(
    folder, checkpoint, flag, monkeypatch
):
    model, about = load_model(checkpoint)
    about.metainfo['threshold'] = 0.625
    write_checkpoint(model.state_dict(), about, 'fitted.pth')
    drawn = []
    monkeypatch.setattr('radnet_mm.visualization.tubes.render_video', lambda *a: drawn.append(a[4]))
    target, path = dict(dump=('all.pkl', 'all.pkl'), show_dir=('.', 'v0.mp4'))[flag]
    arguments = CONFIG, 'fitted.pth', settings(folder, 'test_dataloader.dataset.indices=1')
    with protected_outputs('results'):
        for _ in range(2):
            runs.test(*arguments, **{flag: target})
        Path(path).write_text('mine')
        with pytest.raises(InputError, match='--overwrite'):
            runs.test(*arguments, **{flag: target})
    assert drawn == [0.625] * 2 * (flag == 'show_dir')


def test_a_mac_trains_on_its_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr('mmengine.device.utils.DEVICE', 'mps')
    assert toy.train(tmp_path).name == 'iter_6.pth'


def test_processes_on_cpus_wait_as_long_as_the_config_says(monkeypatch):
    def join(backend, timeout=None, **_):
        raise ConnectionError(timeout)

    monkeypatch.setattr('torch.distributed.init_process_group', join)
    monkeypatch.setattr('mmengine.device.utils.DEVICE', 'cpu')
    for name, value in dict(RANK='0', WORLD_SIZE='1', MASTER_PORT='0').items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ConnectionError) as raised:
        runs.train(toy.CONFIG, {'env_cfg.dist_cfg.timeout': 7200}, launcher='pytorch')
    assert raised.value.args == (timedelta(hours=2),)


def test_spawned_workers_give_the_same_batches(folder, tmp_path):
    spawned = ['train_dataloader.num_workers=1', 'env_cfg.mp_cfg.mp_start_method=spawn']
    first, second = (
        runs.train(CONFIG, settings(folder, *more), seed=0, validate=False).state_dict()
        for more in ([], spawned)
    )
    torch.testing.assert_close(first, second)


def test_loading_a_checkpoint_needs_no_runner():
    code = """
import sys, radnet_mm
assert 'torch' not in sys.modules
radnet_mm.load_model, radnet_mm.load_config
assert not {'radnet_mm.engine.runner', 'radnet_mm.engine.hooks'} & set(sys.modules)
"""
    subprocess.run(
        [sys.executable, '-c', code], check=True, cwd=Path(radnet_mm.__file__).parents[1]
    )
