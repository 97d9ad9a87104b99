import copy

import pytest
import torch
from mmaction.structures import ActionDataSample
from mmengine.structures import InstanceData

from radnet_mm.models import TubeletAssigner
from radnet_mm.models.batches import collate_clips
from reference.radnet import PlainRADNet
from tests.models.tiny import DEVICES, assert_near, needs_gpu, tiny_radnet


def sample(tubelets, labels, clip_len=2):
    instances = InstanceData(tubelets=tubelets, labels=torch.tensor(labels, dtype=torch.long))
    pixels = torch.randint(256, (clip_len, 56, 72, 3), dtype=torch.uint8)
    return dict(
        inputs=pixels.permute(3, 0, 1, 2), data_samples=ActionDataSample(gt_instances=instances)
    )


def random_samples(counts, clip_len=2):
    samples = []
    for count in counts:
        corners = torch.rand(count, 1, 2) * 30 + torch.rand(count, clip_len, 2) * 3
        tubelets = torch.cat([corners, corners + torch.rand(count, 1, 2) * 30 + 4], 2)
        samples.append(sample(tubelets, torch.randint(3, (count,)).tolist(), clip_len))
    return samples


def losses_of(model, samples):
    return model(**model.data_preprocessor(collate_clips(samples), training=True), mode='loss')


@pytest.mark.parametrize('device', DEVICES)
@pytest.mark.parametrize('clip_len, merge', [(1, 'mean'), (2, 'mean'), (3, 'concat')])
def test_loss_and_gradients_equal_plain(device, clip_len, merge):
    model = tiny_radnet(clip_len=clip_len, merge=merge)
    plain = PlainRADNet(model)
    model.neck[0].next_merge = merge
    samples = random_samples([2, 0, 5, 1], clip_len)
    instances = [each['data_samples'].gt_instances for each in samples]
    expected = plain.loss(
        torch.stack([each['inputs'].permute(1, 2, 3, 0) for each in samples]),
        [each.tubelets for each in instances],
        [each.labels for each in instances],
    )
    actual = losses_of(model.to(device), samples)
    for name in ('loss_cls', 'loss_bbox'):
        assert_near(actual[name], expected[name], 1e-4)
    sum(actual.values()).backward()
    sum(expected.values()).backward()
    for ours, theirs in zip(model.parameters(), plain.parameters(), strict=True):
        assert (ours.grad.cpu() - theirs.grad).norm() <= 5e-3 * theirs.grad.norm() + 1e-6


@pytest.mark.parametrize('use_sigmoid', [False, True])
def test_a_batch_with_no_action_gives_every_parameter_a_gradient(use_sigmoid):
    model = tiny_radnet(head=dict(loss_cls=dict(use_sigmoid=use_sigmoid)))
    losses = losses_of(model, random_samples([0, 0]))
    assert 0 < losses['loss_cls'] < float('inf') and losses['loss_bbox'] == 0
    sum(losses.values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_stock_collation_gives_the_same_loss():
    model, samples = tiny_radnet(), random_samples([1, 2])
    stock = {key: [each[key] for each in samples] for key in samples[0]}
    losses = model(**model.data_preprocessor(stock, training=True), mode='loss')
    assert losses == losses_of(model, samples)


def test_sigmoid_mode_learns_both_labels_of_one_actor():
    model = tiny_radnet(head=dict(loss_cls=dict(use_sigmoid=True)))
    actor = torch.tensor([10.0, 10, 40, 45]).expand(2, 2, 4)
    samples = [sample(actor, [0, 2])]
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(100):
        optimizer.zero_grad()
        sum(losses_of(model, samples).values()).backward()
        optimizer.step()
    scores, tubelets = model.score_clips(model.frame_features(samples[0]['inputs'][None]))
    best = scores[0, :, 0].argmax()
    assert (scores[0, best] > 0.5).tolist() == [True, False, True]
    assert (tubelets[0, best] - actor[0]).abs().max() < 3


def test_a_fused_mean_gives_way_to_another_merge():
    merge = dict(type='TemporalMergeNeck', mode='concat')
    model = tiny_radnet(neck=[dict(type='OffsetPyramidNeck', next_merge='mean'), merge])
    assert model.neck[0].next_merge == 'concat'


def test_a_tubelet_gets_its_best_cuboid_even_from_a_closer_one():
    anchors = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 12], [0, 0, 10, 24], [50, 50, 60, 60]])
    tubelets = torch.tensor([[0.0, 0, 10, 12], [0, 0, 3, 3], [50, 50, 60, 60]])[None, :, None]
    real = torch.tensor([[True, True, False]])
    matched, positive = TubeletAssigner().assign(anchors[None, :, None], tubelets, real)
    assert positive.tolist() == [[True, True, True, False]]  # The third overlaps by exactly 0.5.
    assert matched[0, :3].tolist() == [1, 0, 0]


@needs_gpu
def test_replayed_steps_equal_eager_steps_with_accumulation():
    graphed, eager = tiny_radnet().cuda(), tiny_radnet(cuda_graphs=False).cuda()
    optimizers = [torch.optim.SGD(model.parameters(), 1e-3) for model in (graphed, eager)]
    for step, counts in enumerate([[1, 2], [3, 0], [6, 1], [2, 2]]):
        samples = random_samples(counts)
        for model, optimizer in zip((graphed, eager), optimizers):
            (sum(losses_of(model, samples).values()) / 2).backward()
            if step % 2:
                optimizer.step()
                optimizer.zero_grad()
    assert len(graphed._graphed_loss._captures) == 2
    for ours, theirs in zip(graphed.state_dict().values(), eager.state_dict().values()):
        assert_near(ours, theirs, 1e-3)
    assert not copy.deepcopy(graphed)._graphed_loss._captures


@needs_gpu
@pytest.mark.parametrize('cuda_graphs', [True, False])
def test_a_step_never_waits_for_the_host(cuda_graphs):
    model = tiny_radnet(cuda_graphs=cuda_graphs).cuda()
    batch = model.data_preprocessor(collate_clips(random_samples([1, 2])), training=True)
    try:
        for mode in ('default', 'error'):
            torch.cuda.set_sync_debug_mode(mode)
            with torch.autocast('cuda', torch.bfloat16):
                loss = sum(model(**batch, mode='loss').values())
            loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode('default')
    assert loss.isfinite()
