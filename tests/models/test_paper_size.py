import pytest
import torch
from torch import nn

from radnet_mm.models.necks.offset_pyramid import DeformConv3x3
from reference.radnet import PlainRADNet
from tests.models.tiny import build_model

ALIGN, MERGE = dict(type='OffsetPyramidNeck'), dict(type='TemporalMergeNeck')
FUSE = dict(type='GlobalFusionNeck')
CELLS = [38**2, 19**2, 10**2, 5**2, 3**2, 1]


def multiply_adds(model):
    """For one clip in the plain form, counted on shapes alone."""
    plain, counts = PlainRADNet(model.to('meta')).eval(), []
    for part in plain.modules():
        if isinstance(part, nn.Conv2d):
            part.register_forward_hook(
                lambda conv, _, out: counts.append(out.numel() * conv.weight[0].numel())
            )
    plain(torch.zeros(1, 2, 300, 300, 3, device='meta'))
    deformable = [part for part in plain.modules() if isinstance(part, DeformConv3x3)]
    return sum(counts) + sum(2 * n * conv.weight.numel() for n, conv in zip(CELLS, deformable))


@pytest.mark.parametrize(
    'config, options, millions, billions',
    [
        ('act_r50_ucf24.py', {}, 35.5, 17.5),
        ('radnet_r50_ucf24.py', dict(neck=[ALIGN, MERGE]), 93.1, 39.1),
        ('radnet_r50_ucf24.py', dict(neck=[MERGE, FUSE]), 63.6, 28.9),
        ('radnet_r50_ucf24.py', {}, 121.4, 49.6),
    ],
)
@pytest.mark.skipif(torch.__version__ < '2.2', reason='deform_conv2d cannot run on shapes alone')
def test_sizes_are_the_papers(config, options, millions, billions):
    model = build_model(config, **options)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    assert parameters / 1e6 == pytest.approx(millions, rel=0.04)
    assert multiply_adds(model) / 1e9 == pytest.approx(billions, rel=0.04)


def test_anchors_are_ssd300s():
    from mmdet.models.task_modules import SSDAnchorGenerator

    ssd300 = SSDAnchorGenerator(
        strides=[8, 16, 32, 64, 100, 300],
        ratios=[[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        basesize_ratio_range=(0.2, 0.9),
        scale_major=False,
    )
    expected = torch.cat(ssd300.grid_priors([(n, n) for n in (38, 19, 10, 5, 3, 1)], device='cpu'))
    assert len(expected) == 8732
    torch.testing.assert_close(build_model('act_r50_ucf24.py').head.anchors, expected)
