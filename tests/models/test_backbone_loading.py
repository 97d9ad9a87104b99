import pytest
import torch

from radnet_mm.errors import InputError
from radnet_mm.models.backbones.loading import load_all
from radnet_mm.registry import MODELS

TWO_STAGES = dict(num_stages=2, strides=(1, 2), dilations=(1, 1), out_indices=(1,))
PLUGINS = [dict(cfg=dict(type='ContextBlock', ratio=1), position='after_conv3')]


def resnet(depth, **settings):
    return MODELS.build(dict(type='mmdet.ResNet', depth=depth, base_channels=2, **settings))


def slowonly(depth):
    return MODELS.build(dict(type='mmaction.ResNet3dSlowOnly', depth=depth, base_channels=2))


@pytest.fixture
def saved(tmp_path):
    def save(backbone, prefix='', others=()):
        weights = backbone.state_dict(prefix=prefix) | dict.fromkeys(others, torch.zeros(1))
        torch.save(dict(state_dict=weights), tmp_path / 'weights.pth')
        return str(tmp_path / 'weights.pth')

    return save


@pytest.mark.parametrize('prefix', ['', 'module.', 'backbone.', 'module.backbone.'])
def test_heads_and_later_stages_in_the_file_are_left(saved, prefix):
    whole, part = resnet(18), resnet(18, **TWO_STAGES)
    heads = [f'{prefix}fc.weight', 'cls_head.fc_cls.bias', 'text_model.layers.0.bias', 'scale']
    load_all(part, saved(whole, prefix, heads))
    assert torch.equal(part.layer2[1].conv2.weight, whole.layer2[1].conv2.weight)


@pytest.mark.parametrize(
    ('build', 'shallow', 'deep'),
    [(resnet, 18, 34), (slowonly, 18, 34), (lambda depth: resnet(depth, **TWO_STAGES), 18, 34)],
)
def test_a_file_of_another_depth_is_refused(saved, build, shallow, deep):
    with pytest.raises(InputError, match=r'weights.pth is of a larger network.*layer1\.2'):
        load_all(build(shallow), saved(build(deep), 'backbone.'))
    with pytest.raises(InputError, match='lacks the weights'):
        load_all(build(deep), saved(build(shallow)), new_plugins=True)


@pytest.mark.parametrize('name', ['layer1.0.se.fc1.weight', 'conv1.bias'])
def test_a_file_with_more_in_a_block_or_layer_is_refused(saved, name):
    with pytest.raises(InputError, match=name.removesuffix('.fc1.weight')):
        load_all(resnet(18), saved(resnet(18), others=[name]))


def test_only_a_backbone_in_training_may_have_plugins_that_the_file_lacks(saved):
    file, backbone = saved(resnet(50, **TWO_STAGES)), resnet(50, plugins=PLUGINS, **TWO_STAGES)
    load_all(backbone, file, new_plugins=True)
    with pytest.raises(InputError, match='context_block'):
        load_all(backbone, file)
    with pytest.raises(InputError, match='lacks the weights'):
        load_all(backbone, saved(torch.nn.Linear(1, 1)), new_plugins=True)
