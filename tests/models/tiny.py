"""Small models with every weight disturbed, since a new neck changes nothing."""

import pytest
import torch
from mmengine.registry import DefaultScope
from torch import nn

from radnet_mm.engine.checkpoint import without_pretrained
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.registry import MODELS

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a CUDA GPU')
DEVICES = ['cpu', pytest.param('cuda', marks=needs_gpu)]


def build_model(config, num_classes=24, **options):
    """A shipped config's model with random weights. Options are dotted keys under `model`."""
    options = {f'model.{key}': value for key, value in options.items()}
    settings = without_pretrained(
        resolve_references(load_config(config, options)).to_dict()['model']
    )
    for part in (settings, settings.get('rgb'), settings.get('flow')):
        if part and 'head' in part:
            part['head']['num_classes'] = num_classes
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        return MODELS.build(settings)


@torch.no_grad()
def disturb(model):
    for name, parameter in model.named_parameters():
        if parameter.ndim > 1 and any(part in name for part in ('_convs', 'embed_nets')):
            parameter += torch.randn_like(parameter) * 0.5 / parameter[0].numel() ** 0.5
    for part in model.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.running_mean.normal_(std=0.1)
            part.running_var.uniform_(0.8, 1.2)
            part.weight.uniform_(0.6, 1.2)
            part.bias.normal_(std=0.1)
    return model


def tiny_radnet(seed=0, merge='mean', depth=18, **settings):
    torch.manual_seed(seed)
    head = dict(
        type='TubeletSSDHead',
        num_classes=3,
        anchor_sizes=(0.2, 0.4, 0.6, 0.8, 1.05),
        anchor_generator=dict(
            type='mmdet.SSDAnchorGenerator', scale_major=False, ratios=[[2], [2, 3], [2], [2]]
        ),
    )
    three_stages = dict(num_stages=3, strides=(1, 2, 2), dilations=(1, 1, 1))
    config = dict(
        type='RADNet',
        input_size=(72, 56),
        backbone=dict(
            type='mmdet.ResNet', depth=depth, base_channels=8, out_indices=(1, 2), **three_stages
        ),
        frame_neck=[dict(type='SSDExtrasNeck', num_stages=1, num_blocks=1, inner_channels=8)],
        neck=[
            dict(type='OffsetPyramidNeck'),
            dict(type='TemporalMergeNeck', mode=merge),
            dict(type='GlobalFusionNeck'),
        ],
        head={**head, **settings.pop('head', {})},
        test_cfg={'precision': 'float32', **settings.pop('test_cfg', {})},
    )
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        return disturb(MODELS.build({**config, **settings}))


def assert_near(actual, expected, tolerance):
    """Compare by relative norm, which suits sums that cancel."""
    assert actual.shape == expected.shape
    actual, expected = actual.detach().cpu().double(), expected.detach().cpu().double()
    assert (actual - expected).norm() <= tolerance * expected.norm() + 1e-9
