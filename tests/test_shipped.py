"""The shipped configs, as stock MMEngine and mim take them."""

import re
from importlib import import_module

import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.registry import DefaultScope

from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine.config import load_config
from radnet_mm.shipped import model_names, shipped_configs, whole_configs

ROOT = shipped_configs().parent


@pytest.fixture(scope='module')
def configs():
    return {name: Config.fromfile(path) for name, path in whole_configs().items()}


def test_stock_mmengine_builds_every_model(configs, monkeypatch):
    # Random numbers are most of the time that a large network takes to build.
    for name in ('kaiming_uniform_', 'kaiming_normal_', 'normal_', 'uniform_'):
        monkeypatch.setattr(torch.nn.init, name, lambda tensor, *_, **__: tensor.detach().zero_())
    built = set()
    for name, cfg in configs.items():
        assert "'@" not in repr(cfg.model), name
        parts = ' '.join(re.findall(r"'(?:type|mode|depth|in_channels)': [^,}]+", repr(cfg.model)))
        if parts not in built:
            built.add(parts)
            if 'input_size' in cfg.model:
                cfg = Config({**cfg.to_dict(), 'model': {**cfg.model, 'input_size': (64, 64)}})
            with DefaultScope.overwrite_default_scope(cfg.default_scope):
                model = MODELS.build(cfg.model)
            assert name.startswith('people_') or next(model.parameters()) is not None


def test_benchmarks_state_their_classes_and_cap_their_tubes(configs):
    for name, cfg in configs.items():
        if not name.startswith('people_') and 'linker' in cfg.model:
            wanted = {'jhmdb': 21, 'ucf24': 24, 'demo': 5, 'jaad': 2}
            wanted = wanted[re.search('|'.join(wanted), name)[0]]
            assert set(re.findall(r"'num_classes': (\w+)", repr(cfg.model))) == {str(wanted)}, name
            is_own = re.search('demo|own|jaad', name)
            assert cfg.model.linker.get('top_k') == (None if is_own else 10), name
    assert load_config('radnet_r18_jhmdb_two_stream.py').model.flow.head.num_classes is None


def test_nothing_refers_to_a_position_in_a_list():
    for path in shipped_configs().rglob('*.py'):
        assert not re.search(r"_base_[\w.]*\[\d|'@[\w.]*\.\d", path.read_text()), path


def test_each_family_lists_its_files():
    assert [path.name for path in shipped_configs().glob('*.py')] == ['radnet_r50_ucf24.py']
    for path in shipped_configs().glob('[!_]*/*.py'):
        row = re.sub(r'^ablation_r\d+_[a-z0-9]+_(\w+)\.py', r'\1', path.name)
        assert f'`{row}`' in path.with_name('README.md').read_text()


def test_mim_searches_and_downloads(tmp_path, monkeypatch, configs):
    mim = pytest.importorskip('mim')
    for command in ('search', 'download'):
        module = import_module(f'mim.commands.{command}')
        monkeypatch.setattr(module, 'get_installed_path', lambda _: str(ROOT))
    listed = mim.get_model_info('radnet_mm', to_dict=True)
    assert {name: ROOT / row['config'] for name, row in listed.items()} == {
        path.stem: path for path in whole_configs().values()
    }
    assert sorted(listed) == sorted(model_names())
    assert RADNetInferencer.list_models(patterns='radnet_fast') == [
        'radnet_fast_jhmdb',
        'radnet_fast_ucf24',
    ]

    mim.download('radnet_mm', ['radnet_fast_jhmdb'], str(tmp_path))
    (saved,) = tmp_path.iterdir()
    assert Config.fromfile(saved).model.head.num_classes == 21
    cfg = load_config(saved, {'data.videos': 'mine'})
    assert cfg.train_dataloader.dataset.data_prefix.video == '@data.videos'
