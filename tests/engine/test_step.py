"""The parts of a training step: batches, the optimiser and logging."""

import copy
import platform
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from mmaction.structures import ActionDataSample
from mmengine.hooks import LoggerHook
from mmengine.logging import MessageHub

from radnet_mm.engine import AutocastOptimWrapper, DeferredInfoHook
from radnet_mm.registry import MODELS


@pytest.mark.parametrize(
    ('kind', 'settings'), [(torch.optim.SGD, dict(momentum=0.9)), (torch.optim.AdamW, {})]
)
def test_the_fused_optimiser_follows_the_plain_one(kind, settings):
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Conv2d(4, 2, 1))
    ours = copy.deepcopy(plain).to(memory_format=torch.channels_last)

    def optimiser(model):
        groups = [dict(params=[each], weight_decay=0.1 * each.ndim) for each in model.parameters()]
        return kind(groups, lr=0.01, **settings)

    reference = optimiser(plain)
    wrapper = AutocastOptimWrapper(optimiser(ours), 'float32', clip_grad=dict(max_norm=0.5))
    for images in torch.randn(3, 2, 3, 6, 6):
        wrapper.update_params(ours(images).square().sum())
        plain(images).square().sum().backward()
        norm = torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.5)
        reference.step()
        reference.zero_grad()
    assert len(wrapper.optimizer.param_groups) == 2
    torch.testing.assert_close(wrapper.grad_norm, norm)
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


@pytest.mark.parametrize(('is_fast', 'dtype'), [(True, torch.bfloat16), (False, torch.float32)])
def test_precision_follows_the_hardware(monkeypatch, is_fast, dtype):
    monkeypatch.setattr('radnet_mm.hardware.has_fast_bfloat16', lambda _: is_fast)
    model = torch.nn.Linear(2, 2)
    with AutocastOptimWrapper(torch.optim.SGD(model.parameters(), lr=1)).optim_context(model):
        assert model(torch.ones(2)).dtype == dtype


@pytest.mark.parametrize(
    ('kind', 'backbone', 'head', 'shape'),
    [
        ('Recognizer2D', 'MobileNetV2', 'TSNHead', (2, 3, 32, 32)),
        ('Recognizer3D', 'ResNet3dSlowOnly', 'I3DHead', (1, 3, 4, 32, 32)),
    ],
)
def test_a_stock_recogniser_trains_in_bfloat16(kind, backbone, head, shape):
    flat = kind == 'Recognizer2D'
    size = dict(widen_factor=0.25) if flat else dict(depth=18, base_channels=4, pretrained=None)
    model = MODELS.build(
        dict(
            _scope_='mmaction',
            type=kind,
            backbone=dict(type=backbone, **size),
            cls_head=dict(type=head, num_classes=6, in_channels=1280 if flat else 32),
            data_preprocessor=dict(
                type='ActionDataPreprocessor', format_shape='NCHW' if flat else 'NCTHW'
            ),
        )
    )
    samples = [ActionDataSample().set_gt_label(label) for label in (0, 1)]
    wrapper = AutocastOptimWrapper(torch.optim.SGD(model.parameters(), lr=0.1), 'bfloat16')
    logged = model.train_step(dict(inputs=[torch.rand(shape)] * 2, data_samples=samples), wrapper)
    assert logged['loss'].isfinite()
    assert 'top1_acc' in logged


def test_a_step_reads_no_value_from_the_device():
    # Any attempt to read a tensor on the meta device fails.
    model = torch.nn.Linear(2, 2, device='meta')
    optimiser = torch.optim.SGD(model.parameters(), lr=1)
    wrapper = AutocastOptimWrapper(optimiser, 'float32', clip_grad=dict(max_norm=1))
    runner = SimpleNamespace(
        optim_wrapper=wrapper,
        hooks=[LoggerHook(interval=2)],
        train_dataloader=range(9),
        iter=0,
        max_iters=9,
        message_hub=MessageHub('steps'),
    )
    hook = DeferredInfoHook()
    loss = model(torch.ones(2, device='meta')).sum()
    wrapper.update_params(loss)
    hook.after_train_iter(runner, 0, outputs={'loss': loss})
    with pytest.raises((NotImplementedError, RuntimeError), match='meta'):
        hook.after_train_iter(runner, 1, outputs={'loss': loss})


@pytest.mark.skipif(platform.libc_ver()[0] != 'glibc', reason='a setting of glibc')
def test_freed_buffers_are_reused_without_page_faults():
    code = """
import resource
from radnet_mm.process import keep_freed_memory

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    bytearray(2**26)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

keep_freed_memory()
first, second = faults(), faults()
assert second * 10 < first, (first, second)
"""
    subprocess.run([sys.executable, '-c', code], check=True)
