"""What a GPU does where Triton's kernels or a CUDA graph cannot be used, as far as a CPU shows."""

import contextlib
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from radnet_mm.inference.nms import batched_tubelet_nms
from radnet_mm.models.graphed_loss import GraphedLoss
from radnet_mm.ops import cuda, deform_conv
from radnet_mm.ops.tensors import Tensors

KERNELS = 'radnet_mm.ops.cuda.row_sums'


def kernels(apply):
    return SimpleNamespace(WeightedRowSums=SimpleNamespace(apply=apply))


@pytest.mark.parametrize(
    'module',
    [None, kernels(mock.Mock(side_effect=RuntimeError('Failed to find C compiler')))],
    ids=['no triton', 'no compiler'],
)
def test_kernels_that_fail_are_not_used(module, monkeypatch):
    monkeypatch.setitem(sys.modules, KERNELS, module)
    with pytest.warns(UserWarning, match='Triton does not run here'):
        assert not cuda._a_kernel_runs.__wrapped__(torch.device('cpu'))


def test_deterministic_training_avoids_the_atomic_sums(monkeypatch):
    monkeypatch.setattr(deform_conv, 'has_triton', lambda device: True)
    monkeypatch.setitem(sys.modules, KERNELS, kernels(mock.Mock(side_effect=NotImplementedError)))
    frames = torch.rand(1, 2, 3, 3, requires_grad=True)
    inputs = frames, torch.rand(1, 18, 3, 3), torch.rand(2, 2, 3, 3)
    with pytest.raises(NotImplementedError):
        deform_conv.deform_conv3x3(*inputs)
    monkeypatch.setattr(torch, 'are_deterministic_algorithms_enabled', lambda: True)
    deform_conv.deform_conv3x3(*inputs).sum().backward()
    assert frames.grad.any()


def test_nms_copies_tensors_from_a_device_without_kernels(monkeypatch):
    """The meta device has no data, so copying from it gives zeros here."""
    monkeypatch.setattr(torch.Tensor, 'cpu', lambda tensor: torch.zeros_like(tensor, device='cpu'))
    tubelets, scores = torch.ones(2, 5, 2, 4, device='meta'), torch.ones(2, 5, 3, device='meta')
    survivors = batched_tubelet_nms(Tensors('meta'), tubelets, scores, 0.5, 4, max_per_class=2)
    assert survivors.scores.shape == (2, 4) and all(each.is_meta for each in survivors)


@pytest.fixture
def gpu(monkeypatch):
    """Streams that do nothing, a switch for errors on waiting, and a graph that must not start."""
    state = SimpleNamespace(mode=0)
    stand_ins = dict(
        Stream=mock.Mock,
        current_stream=mock.Mock,
        stream=contextlib.nullcontext,
        get_sync_debug_mode=lambda: state.mode,
        set_sync_debug_mode=lambda mode: setattr(state, 'mode', mode),
        CUDAGraph=mock.Mock(side_effect=AssertionError('a capture began')),
    )
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    return state


@pytest.mark.filterwarnings('ignore:.*CUDA is not available')
@pytest.mark.parametrize('obstacle', ['with_cp', 'class_weight'])
def test_a_step_that_cannot_be_captured_runs_as_it_is(obstacle, gpu):
    model = nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 2))

    def loss(inputs):
        hidden = model[0](inputs)
        if obstacle == 'with_cp':
            return dict(loss=checkpoint(model[1], hidden, use_reentrant=True).sum())
        if gpu.mode == 'error':
            raise RuntimeError('called a synchronizing CUDA operation')
        return dict(loss=model[1](hidden).sum())

    graphed = GraphedLoss()
    for _ in range(2):
        graphed(model, loss, torch.rand(3, 2))['loss'].backward()
    assert model[1].bias.grad.tolist() == [6, 6]
    assert (model[0].num_batches_tracked, gpu.mode) == (2, 0)
