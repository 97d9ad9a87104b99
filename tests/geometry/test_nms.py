import numpy as np
import pytest

from radnet_mm.geometry.frame_detections import FrameDetections
from radnet_mm.geometry.nms import greedy_nms
from radnet_mm.geometry.overlaps import PackedTubes, tube_iou
from radnet_mm.geometry.ranking import best_first
from reference import linking as plain
from tests.tube_samples import coarse_scores, grid_boxes, still


def test_tubes_that_share_a_third_of_their_frames_overlap_by_a_third():
    tubes = PackedTubes.from_tubes([still(0, 10), still(5, 15), still(9, 12)])
    assert tube_iou(tubes, 0, tubes, 1, 1.0, 1) == pytest.approx(1 / 3)
    assert tube_iou(tubes, 0, tubes, 1, 0.0, 0) == pytest.approx(4 / 14)
    assert tube_iou(tubes, 0, tubes, 2, 0.0, 0) == 0


def test_empty_boxes_overlap_nothing():
    tubes = PackedTubes.from_tubes([still(0, 2, (5, 5, 5, 5)), still(0, 2, (9, 9, 0, 0))])
    assert tube_iou(tubes, 0, tubes, 0, 0.0, 0) == tube_iou(tubes, 1, tubes, 1, 1.0, 1) == 0


def test_best_first_is_a_stable_sort():
    scores = np.random.default_rng(0).choice([-np.inf, -2, -0.0, 0, 1e-40, 0.5, 3e38], 500)
    assert best_first(scores.astype('f4')).tolist() == np.argsort(-scores, kind='stable').tolist()


@pytest.mark.parametrize(('threshold', 'kept'), [(0.5, [0, 1]), (0.499, [0])])
def test_only_an_overlap_above_the_threshold_suppresses(threshold, kept):
    tubelets = np.array([[[0, 0, 9, 9]], [[0, 0, 9, 4]]], np.float32)
    assert greedy_nms(tubelets, np.arange(2), np.zeros(2), threshold, 5).tolist() == kept


@pytest.mark.parametrize('seed', range(40))
def test_nms_by_group_equals_the_plain_form(seed):
    rng = np.random.default_rng(seed)
    count, max_keep = rng.integers(60), rng.integers(30)
    tubelets = grid_boxes(rng, 20, 1 + seed % 6)
    order, groups = rng.integers(0, 20, count), rng.choice([-3, 0, 1, 64, 1 << 40], count)
    expected = []
    for group in set(groups):
        (members,) = np.nonzero(groups == group)
        expected += members[plain.nms(tubelets[order[members]], -members, 0.5)].tolist()
    assert (
        greedy_nms(tubelets, order, groups, 0.5, max_keep).tolist() == sorted(expected)[:max_keep]
    )


@pytest.mark.parametrize('seed', range(40))
def test_streamed_frame_detections_equal_the_plain_form(seed):
    rng = np.random.default_rng(seed)
    span, num_frames = int(rng.choice([1, 2, 3, 6, 11])), int(rng.choice([1, 2, 9, 20]))
    starts = max(num_frames - span + 1, 1)
    inputs = (
        grid_boxes(rng, starts, 6, span),
        coarse_scores(rng, starts, 6),
        rng.integers(0, 3, (starts, 6)),
        rng.integers(0, 7, starts),
    )
    stream = FrameDetections(span)
    cuts = np.sort(rng.integers(0, starts + 1, 3))
    for chunk in zip(*(np.split(values, cuts) for values in inputs)):
        stream.push(*chunk)
    found = stream.finish(num_frames)
    assert found.dtype == np.float32
    assert sorted(found.tolist()) == sorted(plain.frame_detections(*inputs, num_frames).tolist())
