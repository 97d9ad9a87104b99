import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.geometry.linking import LinkSettings
from reference import linking as plain
from tests.tube_samples import (
    BOX,
    FAR_BOX,
    assert_same_tubes,
    coarse_scores,
    grid_boxes,
    outline,
)


def link(boxes, scores, counts, num_frames, settings, cuts=()):
    linker = settings.start(scores.shape[2], boxes.shape[2])
    chunks = zip(*(np.split(values, cuts) for values in (boxes, scores, counts)))
    return [tube for chunk in chunks for tube in linker.push(*chunk)] + linker.finish(num_frames)


def one_actor(scores, span=1):
    """A still box with these scores; None is a start frame with no tubelet."""
    counts = np.array([score is not None for score in scores], int)
    boxes = np.tile(np.float32(BOX), (len(scores), 1, span, 1))
    return boxes, np.array(scores, np.float32).reshape(-1, 1, 1), counts


def test_the_reference_tubes_of_act_are_matched(shared):
    expected = read_tubes(shared / 'reference/linking/expected_tubes.json')
    arrays = np.load(shared / 'reference/linking/tubelets.npz')
    for name, video in expected.videos.items():
        boxes, scores = arrays[f'{name}.boxes'], arrays[f'{name}.scores']
        counts = np.full(len(boxes), boxes.shape[1])
        tubes = link(boxes, scores, counts, video.num_frames, LinkSettings(top_k=10), cuts=[7, 40])
        assert_same_tubes(tubes, video.tubes, 0.01, 1e-5)


@pytest.mark.parametrize('trim', [False, True])
@pytest.mark.parametrize('seed', range(80))
def test_linking_equals_the_plain_form(seed, trim):
    rng = np.random.default_rng(seed)
    span, num_frames = [1, 2, 3, 4, 5, 6, 9, 16][seed % 8], int(rng.choice([1, 3, 14, 50, 70]))
    starts = max(num_frames - span + 1, 1)
    settings = LinkSettings(
        nms_threshold=rng.choice([0.3, 0.5]),
        top_k=rng.choice([1, 3, 10]),
        min_overlap=rng.choice([0.2, 0.5]),
        max_gap=rng.choice([1, 5]),
        min_score=rng.choice([0.01, 0.5]) + 1e-4 * trim,
        min_length=rng.choice([1, 15]),
        trim=trim,
        # No sum of scores lands on these, so the best path is unique.
        trim_threshold=0.5432198,
        trim_cost=rng.choice([0, 0.2117, 0.6173]),
        trim_fraction=rng.choice([0.4321, 0.7654, 100]),
    )
    counts = rng.integers(0, 8, starts) * (rng.random(starts) < rng.choice([0.4, 1]))
    boxes = grid_boxes(rng, starts, 7, span if seed % 3 else 1) * np.ones((span, 1), np.float32)
    inputs = boxes, coarse_scores(rng, starts, 7, 2), counts, num_frames, settings
    tubes = link(*inputs, cuts=np.sort(rng.integers(0, starts + 1, 4)))
    assert_same_tubes(tubes, plain.link(*inputs), 1e-4, 1e-6)


def test_a_bridged_gap_is_interpolated():
    boxes, scores, counts = one_actor([0.5, None, None, None, 0.7])
    boxes[4] += 8
    (tube,) = link(boxes, scores, counts, 5, LinkSettings())
    assert tube.boxes[:, 0].tolist() == [10, 12, 14, 16, 18]
    assert tube.score == pytest.approx(0.6)


def test_a_tube_is_returned_as_soon_as_its_gap_is_too_long():
    linker = LinkSettings().start(1, 1)
    assert linker.push(*one_actor([0.5] * 15 + [None] * 4)) == []
    assert outline(linker.push(*one_actor([None]))) == [(0, 0, 15)]
    assert linker.finish(20) == []


@pytest.mark.parametrize('num_frames', [1, 3])
def test_a_video_shorter_than_a_clip_gets_a_tube_of_its_own_length(num_frames):
    tubes = link(*one_actor([0.9], span=6), num_frames, LinkSettings())
    assert outline(tubes) == [(0, 0, num_frames)]


def test_trimming_keeps_each_action_and_ignores_a_dip_and_a_blip():
    quiet, action = [0.01] * 40, [0.8] * 20
    scores = quiet + action + [0.01] * 3 + action + quiet + [0.6] + quiet + action + quiet
    linker = LinkSettings(trim=True).start(1, 1)
    # The link never ends here, and its tubes come out all the same.
    assert outline(linker.push(*one_actor(scores))) == [(0, 40, 83), (0, 164, 184)]
    assert linker.finish(len(scores)) == []
    assert outline(link(*one_actor(scores), len(scores), LinkSettings())) == [(0, 0, 224)]


def test_trimming_finds_a_short_action_in_a_link_too_weak_to_be_a_tube():
    scores = [0.001] * 2000 + [0.9] * 15
    assert link(*one_actor(scores), len(scores), LinkSettings()) == []
    (tube,) = link(*one_actor(scores), len(scores), LinkSettings(trim=True))
    assert (tube.start, tube.end, tube.score) == (2000, 2015, pytest.approx(0.9))


def test_trimming_keeps_a_weak_action_and_still_cuts_the_idle_time_around_it():
    trimming = LinkSettings(trim=True)
    assert outline(link(*one_actor([0.05] * 30), 30, trimming)) == [(0, 0, 30)]
    scores = [0.001] * 200 + [0.08] * 40 + [0.001] * 200
    assert outline(link(*one_actor(scores), len(scores), trimming)) == [(0, 200, 240)]


def test_frame_detections_link_only_within_their_class():
    rows = [[frame, 0, 0.9, *BOX] for frame in range(250, 600)]
    rows += [[frame, 2, 0.5, *FAR_BOX] for frame in range(0, 300, 2)]
    shuffled = np.random.default_rng(0).permutation(np.float32(rows))
    tubes = LinkSettings().link_detections(shuffled, num_classes=3, num_frames=900)
    assert sorted(outline(tubes)) == [(0, 250, 600), (2, 0, 299)]
    assert LinkSettings().link_detections(np.empty((0, 7)), 3, 10) == []


def test_wrong_shapes_and_settings_are_refused():
    with pytest.raises(ValueError, match='shapes'):
        LinkSettings().start(1, span=2).push(*one_actor([0.5], span=3))
    with pytest.raises(InputError, match='max_gap'):
        LinkSettings(max_gap=0)


def test_every_actor_of_a_growing_crowd_gets_a_tube_unless_a_cap_is_set():
    rows = [
        [frame, 0, 0.9, 50 * actor, 0, 50 * actor + 30, 60]
        for actor in range(60)
        for frame in range(10 * actor, 700)
    ]
    tubes = LinkSettings().link_detections(np.float32(rows), 1, 700)
    assert sorted(outline(tubes)) == [(0, 10 * actor, 700) for actor in range(60)]
    assert len(LinkSettings(top_k=10).link_detections(np.float32(rows), 1, 700)) == 10


@pytest.mark.parametrize('seed', range(5))
def test_linking_a_crowd_equals_the_plain_form(seed):
    rng = np.random.default_rng(seed)
    boxes = grid_boxes(rng, 30, 40, 2) + 300 * rng.integers(0, 30, (30, 40, 1, 1))
    counts = np.sort(rng.integers(0, 41, 30))
    settings = LinkSettings(min_score=0.31, min_length=1)
    inputs = boxes.astype(np.float32), coarse_scores(rng, 30, 40, 2), counts, 31, settings
    assert_same_tubes(link(*inputs, cuts=[3, 11, 20]), plain.link(*inputs), 1e-2, 1e-6)
