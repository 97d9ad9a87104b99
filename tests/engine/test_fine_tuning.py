"""Weights of another model: classes follow names, and a wrong network is refused."""

import pytest
import torch
from torch import nn

from radnet_mm.engine.checkpoint import Description, load_what_fits
from radnet_mm.errors import InputError
from tests.engine.test_starts import STILL, train, weights
from tests.models.tiny import tiny_radnet

CLASSES = ['walk', 'run', 'sit']


def saved(model):
    checkpoint = {'state_dict': model.state_dict()}
    Description({}, [], {'classes': CLASSES}).write_into(checkpoint)
    return checkpoint


def radnet(classes, sigmoid=False, seed=0):
    head = dict(num_classes=len(classes), loss_cls=dict(use_sigmoid=sigmoid))
    return tiny_radnet(seed, head=head).eval()


@torch.no_grad()
def odds(model, classes):
    """Each class's log odds against the background, at every anchor."""
    clip = torch.rand(1, 3, 2, 56, 72, generator=torch.Generator().manual_seed(0)) * 255
    logits = model.head(model.neck(model.frame_features(clip)))[0][0]
    background = 0 if model.head.use_sigmoid else logits[:, -1]
    return {name: logits[:, index] - background for index, name in enumerate(classes)}


@pytest.mark.parametrize(
    ('classes', 'was_sigmoid', 'is_sigmoid'),
    [
        (['sit', 'walk', 'run'], False, False),
        (['run', 'jump', 'wave', 'walk'], False, False),
        (['sit'], True, True),
        (['sit', 'jump', 'walk', 'run'], False, True),
        (['run', 'walk'], True, False),
    ],
)
def test_each_class_keeps_its_scores_in_both_streams(classes, was_sigmoid, is_sigmoid):
    old, new = (
        nn.ModuleDict({key: radnet(*kind, seed + n) for n, key in enumerate(['rgb', 'flow'])})
        for kind, seed in (((CLASSES, was_sigmoid), 0), ((classes, is_sigmoid), 2))
    )
    load_what_fits(new, saved(old), 'old.pth', classes)
    for key in old:
        before, after = odds(old[key], CLASSES), odds(new[key], classes)
        for name in before.keys() & after.keys():
            torch.testing.assert_close(after[name], before[name], atol=1e-3, rtol=1e-3)


def test_keys_are_migrated_before_they_are_judged():
    old, new = radnet(CLASSES), radnet(CLASSES[::-1], seed=1)
    checkpoint = saved(old)
    checkpoint['state_dict'] = {f'old.{key}': value for key, value in old.state_dict().items()}

    def migrate(weights, *_):
        for key in list(weights):
            weights[key.removeprefix('old.')] = weights.pop(key)

    new._register_load_state_dict_pre_hook(migrate)
    load_what_fits(new, checkpoint, 'old.pth', CLASSES[::-1])
    torch.testing.assert_close(odds(new, CLASSES[::-1]), odds(old, CLASSES))


def test_a_backbone_alone_loads_and_another_network_is_refused():
    old, new = radnet(CLASSES), radnet(CLASSES, seed=1)
    load_what_fits(new, old.backbone.state_dict(prefix='backbone.'), 'backbone.pth', CLASSES)
    torch.testing.assert_close(new.backbone.state_dict(), old.backbone.state_dict())
    for wrong in (
        old.backbone.state_dict(),
        old.backbone.conv1.state_dict(prefix='backbone.conv1.'),
        {'model': old.state_dict()},
        tiny_radnet(depth=50).state_dict(),
    ):
        with pytest.raises(InputError, match=r'wrong\.pth holds another network'):
            load_what_fits(new, wrong, 'wrong.pth', CLASSES)


def test_weights_saved_from_a_distributed_wrapper_load(tmp_path, own_process_settings):
    given = train(tmp_path / 'given')
    plain = torch.load(given, weights_only=True)['state_dict']
    torch.save({f'module.{key}': value for key, value in plain.items()}, tmp_path / 'wrapped.pth')
    tuned = train(tmp_path / 'tuned', STILL | {'load_from': str(tmp_path / 'wrapped.pth')})
    assert torch.equal(weights(tuned), weights(given))
