import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torchvision.ops import deform_conv2d

from radnet_mm.inference.arrays import Arrays
from radnet_mm.inference.nms import batched_tubelet_nms
from radnet_mm.models import FastConv2d
from radnet_mm.ops.deform_conv import deform_conv3x3
from radnet_mm.ops.fused_conv import FusedConv
from radnet_mm.ops.tensors import Tensors
from radnet_mm.ops.winograd import suits_winograd, transform_kernel, winograd_conv
from reference.linking import nms
from tests.models.tiny import DEVICES, assert_near


def assert_same_values_and_gradients(fast, plain, inputs, tolerance, device='cpu'):
    ours = [x.to(device, copy=True).requires_grad_() for x in inputs]
    theirs = [x.double().requires_grad_() for x in inputs]
    actual, expected = fast(*ours), plain(*theirs)
    assert_near(actual, expected, tolerance)
    direction = torch.randn_like(expected)
    actual.backward(direction.to(actual))
    expected.backward(direction)
    for a, b in zip(ours, theirs):
        assert_near(a.grad, b.grad, tolerance)


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize('average', [1, 3])
@pytest.mark.parametrize('size, spread', [((7, 9), 1), ((1, 1), 1), ((4, 3), 0), ((5, 5), 30)])
def test_deformable_convolution_equals_torchvisions(device, average, size, spread):
    inputs = (
        torch.randn(6, 136, *size),
        torch.randn(6, 18, *size) * spread,
        torch.randn(5, 136, 3, 3),
        torch.randn(5),
    )
    assert_same_values_and_gradients(
        lambda *x: deform_conv3x3(*x, average=average),
        lambda *x: deform_conv2d(*x, padding=1).unflatten(0, (-1, average)).mean(1),
        inputs,
        1e-5,
        device,
    )


@pytest.mark.parametrize('device', DEVICES)
def test_deformable_convolution_keeps_positions_exact_in_bfloat16(device):
    def under_autocast(*inputs):
        with torch.autocast(device, torch.bfloat16):
            return deform_conv3x3(*inputs)

    # At cell 200 a bfloat16 position would be a whole cell off.
    inputs = torch.randn(1, 16, 2, 200), torch.rand(1, 18, 2, 200), torch.randn(8, 16, 3, 3)
    plain = lambda *x: deform_conv2d(*x, padding=1)  # noqa: E731
    assert_same_values_and_gradients(under_autocast, plain, inputs, 2e-2, device)


@pytest.mark.parametrize('device', DEVICES)
def test_diverged_offsets_read_no_memory_outside_the_map(device):
    offsets = torch.zeros(1, 18, 3, 3, device=device)
    offsets[0, :, 0] = torch.tensor([float('nan'), float('inf'), -1e30], device=device)
    ones = torch.ones(1, 1, 3, 3, device=device)
    assert deform_conv3x3(ones, offsets, ones)[0, 0, 1].tolist() == [6, 9, 6]


@pytest.mark.parametrize('tile', [2, 3, 4, 5])
@pytest.mark.parametrize('size', [(3, 3), (10, 7), (6, 19)])
def test_winograd_equals_direct_convolution(tile, size):
    assert_same_values_and_gradients(
        lambda x, weight: winograd_conv(x, transform_kernel(weight, tile)),
        lambda x, weight: F.conv2d(x, weight, padding=1),
        (torch.randn(3, 16, *size), torch.randn(7, 16, 3, 3)),
        2e-5,
    )


@pytest.mark.parametrize(
    'options, suits',
    [({}, True), (dict(stride=2), False), (dict(groups=2), False), (dict(dilation=2), False)],
)
def test_fast_conv_is_a_conv(options, suits):
    conv, x = FastConv2d(64, 64, 3, padding=1, **options), torch.randn(4, 64, 9, 8)
    assert suits_winograd(conv, x) == suits
    assert_near(conv(x), F.conv2d(x, conv.weight, conv.bias, padding=1, **options), 1e-5)


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize('dtype, tolerance', [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize('channels, kernel, stride', [(64, 3, 1), (3, 7, 2), (16, 1, 1)])
@pytest.mark.parametrize('relu, add', [(True, True), (True, False), (False, False)])
@torch.no_grad()
def test_fused_conv_equals_its_steps(device, dtype, tolerance, channels, kernel, stride, relu, add):
    conv, norm = nn.Conv2d(channels, 64, kernel, stride, kernel // 2), nn.BatchNorm2d(64)
    norm(torch.randn(2, 64, 3, 3) + 1)
    fused = FusedConv(conv.eval(), norm.eval(), relu, dtype).to(device)
    for count in (4, 1, 3):
        x = torch.randn(count, channels, 9, 8)
        expected = norm(conv(x))
        shortcut = torch.randn_like(expected).contiguous(memory_format=torch.channels_last)
        expected = expected + shortcut if add else expected
        actual = fused(x.to(device), shortcut.to(device, dtype) if add else None)
        assert_near(actual, expected.relu() if relu else expected, tolerance)


@pytest.mark.parametrize('device', ['numpy', *DEVICES])
@pytest.mark.parametrize(
    'rows, clip_len, max_per_class, max_keep', [(1, 1, 5, 3), (60, 3, 20, 15), (900, 2, None, 400)]
)
def test_batched_nms_equals_plain_nms(device, rows, clip_len, max_per_class, max_keep):
    centres = torch.rand(3, rows, 1, 2) * 60 + torch.randn(3, rows, clip_len, 2)
    halves = torch.rand(3, rows, 1, 2) * 10 + 15
    tubelets = torch.cat([centres - halves, centres + halves], 3)
    scores = (torch.rand(3, rows, 4) * 20).round() / 20  # Many ties.
    scores[2] = 0.1
    arrays = Arrays() if device == 'numpy' else Tensors(device)
    given = arrays.put(tubelets.numpy()), arrays.put(scores.numpy())
    kept = batched_tubelet_nms(arrays, *given, 0.45, max_keep, 0.1, max_per_class)
    for clip, (boxes, table) in enumerate(zip(tubelets.numpy(), scores.numpy())):
        expected = []
        for label, column in enumerate(table.T):
            best = np.argsort(-column, kind='stable')[:max_per_class]
            best = best[column[best] > np.float32(0.1)]
            expected += [
                (row, label, column[row]) for row in best[nms(boxes[best], column[best], 0.45)]
            ]
        expected = sorted(expected, key=lambda entry: -entry[2])[:max_keep]
        count = kept.counts[clip]
        assert list(zip(*(part[clip, :count].tolist() for part in kept[:3]))) == expected


def test_fast_conv_on_one_cell():
    conv, x = FastConv2d(6, 4, 3, padding=1), torch.randn(3, 6, 1, 1)
    assert_near(conv(x), F.conv2d(x, conv.weight, conv.bias, padding=1), 1e-6)


@pytest.mark.parametrize('stride', [2, (1, 3)])
def test_fast_conv_as_a_strided_projection(stride):
    conv, x = FastConv2d(6, 4, 1, stride), torch.randn(3, 6, 5, 8)
    weights = conv.weight.detach().double(), conv.bias.detach().double()
    assert_same_values_and_gradients(conv, lambda x: F.conv2d(x, *weights, stride), [x], 1e-6)
