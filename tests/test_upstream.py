"""Each repair to the MM stack: that it works, and that it leaves a sound stack alone."""

import os
import pickle
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES

import numpy as np
import pytest
import torch
import torchvision
from mmcv import ops
from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss
from mmengine.logging import HistoryBuffer

from radnet_mm import upstream
from radnet_mm.registry import MODELS

needs_lite = pytest.mark.skipif(
    hasattr(sys.modules['mmcv._ext'], '__file__'), reason='mmcv is compiled'
)
needs_safe_default = pytest.mark.skipif(torch.__version__ < '2.6', reason='nothing to repair')


def write_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def run_python(code, first_on_path):
    path = os.pathsep.join([str(first_on_path), *sys.path])
    subprocess.run([sys.executable, '-c', code], env={**os.environ, 'PYTHONPATH': path}, check=True)


def test_parts_of_both_libraries_build():
    backbone = MODELS.build(dict(type='mmdet.ResNet', depth=18, base_channels=4))
    assert backbone(torch.zeros(2, 3, 64, 64))[-1].shape == (2, 32, 2, 2)
    assert MODELS.get('mmaction.BMN').__name__ == 'BMN'


@needs_lite
def test_an_op_that_needs_compiling_says_so():
    with pytest.raises(NotImplementedError, match='needs a compiled mmcv'):
        ops.bbox_overlaps(torch.ones(1, 4), torch.ones(1, 4))


@needs_lite
def test_drn_says_why_it_is_missing():
    from mmaction.models.localizers import DRN

    with pytest.raises(NotImplementedError, match='install it from source'):
        DRN()


@pytest.mark.parametrize(('offset', 'kept'), [(0, [1, 0]), (1, [1])])
def test_nms_honours_the_offset(offset, kept):
    boxes = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 4.8]])
    assert ops.nms(boxes, torch.tensor([0.5, 0.9]), 0.5, offset)[1].tolist() == kept


@needs_lite
def test_roi_align_matches_torchvision_in_values_and_gradients():
    features = torch.rand(2, 3, 9, 9, requires_grad=True)
    rois = torch.tensor([[1, 2.0, 1, 15, 12], [0, 0, 0, 7, 17]])
    ours = ops.RoIAlign((2, 3), spatial_scale=0.5)(features, rois)
    halved = ops.RoIAlign((2, 3), spatial_scale=0.5)(features.bfloat16(), rois)
    torch.testing.assert_close(halved.float(), ours, atol=0.01, rtol=0)
    theirs = torchvision.ops.roi_align(features, rois, (2, 3), 0.5, aligned=True)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(each.square().sum(), features) for each in (ours, theirs)]
    torch.testing.assert_close(*gradients)


@needs_lite
def test_the_focal_loss_that_mmdet_calls_on_gpus_matches_its_cpu_form():
    logits, labels = torch.randn(5, 3, requires_grad=True), torch.tensor([0, 2, 3, 1, 3])
    ours = ops.sigmoid_focal_loss(logits, labels, 2.0, 0.25, None, 'none')
    theirs = py_sigmoid_focal_loss(logits, torch.eye(4)[labels, :3], reduction='none')
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(each.square().sum(), logits) for each in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_a_compiled_mmcv_and_a_checkout_are_left_alone(tmp_path):
    write_files(tmp_path, 'mmcv/__init__.py', f'mmcv/_ext{EXTENSION_SUFFIXES[0]}')
    write_files(tmp_path, 'mmaction/__init__.py', 'mmaction/models/localizers/drn/drn.py')
    code = """
import sys
from radnet_mm import upstream
upstream.repair_imports()
assert not [name for name in sys.modules if name.startswith(('mmcv', 'mmaction'))]
"""
    run_python(code, tmp_path)


def test_everything_imports_beside_a_transformers_that_does_not_suit_pytorch(tmp_path):
    write_files(tmp_path, 'transformers/__init__.py', 'transformers/modeling_utils.py', 'timm.py')
    crash = "raise NameError('name torch is not defined')"
    (tmp_path / 'transformers/modeling_utils.py').write_text(crash)
    (tmp_path / 'transformers/__init__.py').write_text(
        f'def __getattr__(name):\n    if name[0].isupper():\n        {crash}\n'
        '    raise ImportError(name) if name.endswith("_utils") else AttributeError(name)'
    )
    (tmp_path / 'transformers-5.0.0.dist-info').mkdir()
    (tmp_path / 'transformers-5.0.0.dist-info/METADATA').write_text(
        'Metadata-Version: 2.1\nName: transformers\nVersion: 5.0.0\n'
    )
    run_python('import radnet_mm.registry, mmaction.models, mmdet.models', tmp_path)


def test_slow_libraries_are_imported_only_when_they_are_used(tmp_path):
    code = """
import importlib.metadata, sys, torch, radnet_mm.registry
import radnet_mm.models, radnet_mm.apis.tube_models
from mmdet.models.language_models.bert import BertConfig
from mmengine.optim import build_optim_wrapper
is_old = importlib.metadata.version('transformers') < '5'
assert is_old or not {'transformers.modeling_utils', 'timm'} & sys.modules.keys()
slow = {'matplotlib.pyplot', 'scipy.optimize', 'scipy.stats', 'sklearn'}
assert is_old or not slow & sys.modules.keys()
from mmaction.datasets.transforms.pose_transforms import mode
from mmdet.models.dense_heads.paa_head import skm
from mmdet.utils.mot_error_visualize import plt
assert (mode([1, 2, 2]).mode, skm.GaussianMixture(2).n_components, plt.get_fignums()) == (2, 2, [])
import mmdet.registry
assert (mmdet.registry.MODELS.scope, mmdet.registry.MODELS.parent.scope) == ('mmdet', 'mmengine')
assert BertConfig.from_dict({'hidden_size': 24}).hidden_size == 24
settings = dict(optimizer=dict(type='Adafactor', lr=None))
optimizer = build_optim_wrapper(torch.nn.Linear(1, 1), settings).optimizer
assert type(optimizer).__module__.startswith('transformers')
"""
    run_python(code, tmp_path)


def test_mmengine_finds_its_ops_without_the_function_that_python_3_14_removed(tmp_path):
    code = """
import pkgutil, sys
vars(pkgutil).pop('find_loader', None)
from radnet_mm import upstream
upstream.repair_imports()
assert pkgutil.find_loader('json') and pkgutil.find_loader('json.absent') is None
"""
    run_python(code, tmp_path)


@pytest.mark.parametrize(
    'head',
    [dict(type='I3DHead', in_channels=4), dict(type='RGBPoseHead', in_channels=(4, 4))],
    ids=lambda head: head['type'],
)
def test_stock_heads_learn_and_predict_in_bfloat16(head):
    from mmaction.structures import ActionDataSample

    model = MODELS.build(dict(head, num_classes=3, _scope_='mmaction'))
    maps = torch.rand(2, 4, 2, 2, 2)
    maps = maps if head['type'] == 'I3DHead' else (maps, maps)
    samples = [ActionDataSample().set_gt_label(label) for label in (0, 2)]
    with torch.autocast('cpu', torch.bfloat16):
        assert all(value.isfinite() for value in model.loss(maps, samples).values())
        scores = model.predict(maps, samples)[0].pred_score
    each_scores = scores.values() if isinstance(scores, dict) else [scores]
    assert {each.detach().numpy().dtype.name for each in each_scores} == {'float32'}


def test_multimodal_models_stay_where_they_work(monkeypatch):
    names = dict.fromkeys(upstream._NAMES_THAT_MULTIMODAL_MODELS_IMPORT)
    dependency = type('Module', (), {'WITH_MULTIMODAL': True, **names})()
    monkeypatch.setattr(upstream, 'find_spec', lambda name: object())
    monkeypatch.setattr('importlib.metadata.version', lambda name: '4.55.4')
    monkeypatch.setattr(upstream, 'import_module', lambda name: dependency)
    upstream._skip_broken_multimodal_models(dependency)
    assert dependency.WITH_MULTIMODAL


@needs_safe_default
def test_a_stock_checkpoint_loads_safely(tmp_path):
    stock = {'history': HistoryBuffer([1.0, 3.0], [1, 1]), 'best': np.float32(2)}
    torch.save(stock, tmp_path / 'stock.pth')
    loaded = torch.load(tmp_path / 'stock.pth', weights_only=True)
    assert (loaded['history'].statistics('mean'), loaded['best']) == (2, 2)


@needs_safe_default
def test_a_checkpoint_gets_no_other_attribute(tmp_path):
    class Lookup:
        def __reduce__(self):
            return getattr, (HistoryBuffer, '__init__')

    torch.save(Lookup(), tmp_path / 'lookup.pth')
    with pytest.raises((ValueError, pickle.UnpicklingError), match='may not look up'):
        torch.load(tmp_path / 'lookup.pth', weights_only=True)


def test_color_jitter_turns_the_hue_both_ways():
    from mmaction.datasets.transforms import ColorJitter

    red = np.array([[[255, 0, 0]]])
    third = 60.5 / 255
    assert ColorJitter.adjust_hue(red, third).tolist() == [[[0, 255, 0]]]
    assert ColorJitter.adjust_hue(red, -third).tolist() == [[[0, 0, 255]]]


def test_a_command_that_imported_triton_ends_quietly():
    pytest.importorskip('triton')
    code = (
        'from radnet_mm.commands._runs import importing_stack\n'
        'with importing_stack(): import triton'
    )
    done = subprocess.run([sys.executable, '-c', code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, '')
