"""DAPs, its heads and its data."""

import json

import numpy as np
import pytest
import torch
from mmengine.registry import DefaultScope

from radnet_mm.datasets.proposal_dataset import ProposalDataset
from radnet_mm.datasets.video_rows import ClipSettings, VideoRows
from radnet_mm.errors import InputError
from radnet_mm.models.localizers import BoundaryPairHead, DAPs, DAPsHead, LSTMEncoder
from radnet_mm.models.localizers.fitting import describe_reach, sample_targets
from radnet_mm.video import open_video, write_video
from reference import proposals as plain
from tests.proposal_samples import write_features

PARTS = {
    'paper': dict(
        encoder=dict(type='LSTMEncoder', out_channels=8), head=dict(type='DAPsHead', num_anchors=5)
    ),
    'pairs': dict(
        encoder=dict(type='DilatedConvEncoder', out_channels=8),
        head=dict(type='BoundaryPairHead', steps=8, num_proposals=5),
        test_cfg=dict(soft_sigma=0.5),
    ),
}


def build(kind='paper', **changes):
    torch.manual_seed(0)
    settings = dict(in_channels=6, pca_channels=4, window=16, steps=8, window_stride=3)
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        return DAPs(**settings | PARTS[kind] | changes).eval()


def dataset(folder, **settings):
    place = dict(features=str(folder / 'features'))
    return ProposalDataset(folder / 'truth.json', place, **dict(window=16) | settings)


@pytest.fixture(scope='module')
def streams(tmp_path_factory):
    return dataset(write_features(tmp_path_factory.mktemp('streams')), split='training')


@pytest.mark.parametrize('length', [1, 9, 16, 17, 900])
@pytest.mark.parametrize('kind', PARTS)
def test_proposals_equal_those_of_a_loop_over_windows(streams, kind, length):
    model = build(kind)
    model.prepare_training([streams])
    for parameter in model.head.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    rows = np.random.default_rng(0).normal(size=(length, 6))
    for ours, theirs in zip(model.scan(rows), plain.scan(model, rows)):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    found = model.propose(rows, 0.5)
    assert ((found.times >= 0) & (found.times <= length / 2)).all()
    assert (np.diff(found.times) > 0).all()
    assert (np.diff(found.scores) <= 0).all()
    if length < 100:
        np.testing.assert_allclose(found.times, plain.propose(model, rows, 0.5)[0], atol=1e-4)


def test_the_forget_gates_start_open():
    lstm = LSTMEncoder(3, 2).lstm
    assert (lstm.bias_ih_l0 + lstm.bias_hh_l0).tolist() == [0, 0, 5, 5, 0, 0, 0, 0]


ANCHORS = [(0.25, 0.3), (0.3, 0.3), (0.8, 0.2)]


def test_matching_gives_each_action_its_own_anchor():
    head = DAPsHead(4, anchors=ANCHORS, alpha=2)
    # Both actions are nearest the first anchor.
    targets = [np.array([[0.1, 0.42], [0.05, 0.35]], np.float32), np.empty((0, 2), np.float32)]
    goals, positive = head.assign(targets)
    assert positive.tolist() == [[1, 1, 0], [0, 0, 0]]
    np.testing.assert_allclose(goals[0, :2], [[0.2, 0.3], [0.26, 0.32]], atol=1e-6)
    losses = head.loss(torch.zeros(2, 4, 3), targets)
    assert losses['loss_match'].item() == pytest.approx((0.05**2 + 0.04**2 + 0.02**2) / 2, rel=1e-4)
    expected = -(2 * np.log(1 / 4) + 4 * np.log(3 / 4)) / 2
    assert losses['loss_confidence'].item() == pytest.approx(expected, rel=1e-5)


def test_overlap_marks_every_close_anchor_and_balances_the_classes():
    head = DAPsHead(4, anchors=ANCHORS, assignment='overlap')
    targets = [np.array([[0.1, 0.42]], np.float32)]
    goals, positive = head.assign(targets)
    assert positive.tolist() == [[1, 1, 0]]
    np.testing.assert_allclose(goals[0, :2], [[0.26, 0.32]] * 2, atol=1e-6)
    loss = head.loss(torch.zeros(1, 4, 3), targets)['loss_confidence']
    assert loss.item() == pytest.approx(-1.5 * (np.log(1 / 4) + np.log(3 / 4)), rel=1e-5)


def test_the_anchors_can_be_proposed_as_they_are():
    head = DAPsHead(4, anchors=ANCHORS, regress=False)
    torch.nn.init.ones_(head.offsets.bias)
    np.testing.assert_allclose(head.predict(torch.ones(1, 4, 2))[0][0, 2], [0.7, 0.9], atol=1e-6)


def test_the_pair_head_learns_boundaries_between_steps():
    torch.manual_seed(0)
    head, states = BoundaryPairHead(8, steps=8), torch.randn(2, 8, 8)
    targets = [np.array([each], np.float32) / 8 for each in ([1.3, 4.8], [5.0, 7.4])]
    optimiser = torch.optim.Adam(head.parameters(), 0.01)
    for _ in range(150):
        optimiser.zero_grad()
        sum(head.loss(states, targets).values()).backward()
        optimiser.step()
    best = head.predict(states)[0][:, 0].detach()
    np.testing.assert_allclose(best, np.concatenate(targets), atol=0.1 / 8)


@pytest.mark.parametrize(
    'head', [DAPsHead(4), DAPsHead(4, assignment='overlap'), BoundaryPairHead(4, steps=3)]
)
def test_a_batch_with_no_action_has_a_finite_loss_and_all_gradients(head):
    sum(head.loss(torch.ones(2, 4, 3), [np.empty((0, 2), np.float32)] * 2).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in head.parameters())


def test_anchors_and_pca_are_fitted_once(streams, tmp_path):
    model = build()
    model.prepare_training([streams])
    rows = np.concatenate([video.rows.read(0, len(video.rows)) for video in streams.videos])
    np.testing.assert_allclose(model.pca_mean, rows.mean(axis=0), atol=1e-5)
    assert abs(model.pca_axes[:2, 0]).tolist() == pytest.approx([0.5**0.5] * 2, abs=0.02)
    assert model.head.anchors[:, 1].tolist() == pytest.approx([5.5 / 16] * 5, abs=2.5 / 16)
    resumed = build()
    resumed.load_state_dict(model.state_dict())
    resumed.prepare_training([dataset(write_features(tmp_path), split='validation')])
    torch.testing.assert_close(resumed.state_dict(), model.state_dict())


def test_anchors_are_fitted_on_the_targets_of_all_streams(streams):
    every = [
        tuple(target)
        for video in streams.videos
        for start in range(max(len(video.rows) - 16, 0) + 1)
        for target in video.targets(start, 16)
    ]
    assert sorted(map(tuple, sample_targets(streams.videos, 16))) == sorted(every)


def test_anchors_too_long_for_the_actions_reach_nothing(streams):
    recall, text = describe_reach(streams.videos, np.array([[0, 0.5], [0, 1]]), 40, 1)
    assert recall < 5  # Only by the video shorter than a window.
    assert 'Anchors last 10 to 20 s' in text
    with pytest.raises(InputError, match='fits in a window'):
        sample_targets(streams.videos[:1], 2)


def test_each_overlap_bin_gives_an_equal_share(tmp_path):
    write_features(tmp_path, lengths=(400, 20, 20))
    action = dict(segment=[50, 55], label='a')
    (tmp_path / 'truth.json').write_text(json.dumps({'v0': dict(annotations=[action, action])}))
    data = dataset(tmp_path, seconds_per_row=0.5)
    starts = data.data_list[:, 1]
    overlaps = plain.iou([100, 110], np.stack([starts, starts + 16], axis=1))
    assert len(set(np.histogram(overlaps, [0, 0.05, 0.15, 0.4, 9])[0])) == 1
    assert set(starts) == set(range(385))
    sample = data[int(np.flatnonzero(starts == 98)[0])]
    assert sample['data_samples'].tolist() == [[2 / 16, 12 / 16]]
    assert np.array_equal(sample['inputs'], np.load(tmp_path / 'features/v0.npy')[98:114])
    assert not len(data[int(np.flatnonzero(starts == 101)[0])]['data_samples'])


def test_a_segment_past_the_end_is_clipped_for_training_only(tmp_path):
    write_features(tmp_path)
    video = dict(duration_second=5, annotations=[dict(segment=each) for each in ([3, 9], [7, 8])])
    (tmp_path / 'truth.json').write_text(json.dumps({'v4': video}))
    assert dataset(tmp_path)[0]['data_samples'].tolist() == [[6 / 16, 10 / 16]]
    truth = dataset(tmp_path, test_mode=True)[0]['data_samples'].gt_segments
    assert truth.times.tolist() == [[3, 9], [7, 8]]


def test_missing_and_damaged_features_are_all_named(tmp_path):
    write_features(tmp_path)
    (tmp_path / 'features/v1.npy').unlink()
    (tmp_path / 'features/v3.npy').write_bytes(b'damaged')
    with pytest.raises(InputError, match=r"(?s)'v1'.*v3\.npy.*skip_missing"):
        dataset(tmp_path)
    assert len(dataset(tmp_path, skip_missing=True).videos) == 5


def test_features_of_the_wrong_width_are_refused(streams):
    with pytest.raises(InputError, match=r'v0\.npy has 6 channels a row, but the model takes 7'):
        build(in_channels=7).prepare_training([streams])


@pytest.mark.parametrize('fps', [10, 25, 60])
@pytest.mark.parametrize('clip', [(1, 1, 4), (4, 1, 4), (4, 5, 2), (8, 2, 30)])
def test_streamed_clips_equal_those_read_by_seeking(tmp_path, clip, fps):
    frames = np.arange(45, dtype=np.uint8)[:, None, None, None] * np.full((16, 16, 3), 5, np.uint8)
    write_video(tmp_path / 'v.mp4', frames, fps)
    rows = VideoRows(open_video(tmp_path / 'v.mp4'), ClipSettings(*clip, fps=25))
    streamed = np.concatenate(list(rows.chunks(3)))
    assert np.array_equal(streamed, rows.read(0, len(rows)))
    assert len(rows) == np.ceil(45 / fps * 25 / clip[2])
    if clip == (1, 1, 4):
        seconds = streamed[:-1].mean(axis=(1, 2, 3, 4)) / 5 / fps
        assert seconds == pytest.approx((np.arange(len(seconds)) * 4 + 1) / 25, abs=0.9 / fps)
